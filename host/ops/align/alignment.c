#include "ops/align/alignment.h"

#include <stdatomic.h>

#include "support/util.h"

#define RUN_SOFT_CLIP 4

/* A GPU makes paths faster than one thread can convert them, so the list is divided into parts
 * that threads take in parallel. */
#define MOST_PARTS 64
#define FEWEST_IN_PART 1024

/* Where a part begins, in each array. */
typedef struct path_cursor {
    uint64_t path;
    uint64_t run;
    uint64_t byte;
} path_cursor;

typedef struct path_division {
    const path_list *list;
    uint64_t part_count;
    path_cursor parts[MOST_PARTS + 1];
    atomic_bool is_possible;
    uint8_t *alignments;
} path_division;

static uint32_t kind_of(uint32_t run)
{
    return run % (1 << FWY_ALIGN_RUN_SHIFT);
}

static bool path_is_possible(const fwy_align_path *path, const uint32_t *runs,
                             uint64_t query_length, uint64_t target_length)
{
    const uint32_t kinds = 1 << FWY_ALIGN_RUN_INSERTION | 1 << FWY_ALIGN_RUN_DELETION |
                           1 << FWY_ALIGN_RUN_MATCH | 1 << FWY_ALIGN_RUN_MISMATCH;
    uint64_t i = path->query_begin;
    uint64_t j = path->target_begin;
    for (uint32_t index = 0; index < path->run_count; index++) {
        const uint32_t kind = kind_of(runs[index]);
        const uint32_t count = fwy_cigar_run_length(runs[index]);
        if (!(kinds >> kind & 1) || count == 0)
            return false;
        i += kind != FWY_ALIGN_RUN_DELETION ? count : 0;
        j += kind != FWY_ALIGN_RUN_INSERTION ? count : 0;
    }
    return i == path->query_end && j == path->target_end && i <= query_length && j <= target_length;
}

/* Returns the size written. */
static size_t alignment_write(fwy_alignment *alignment, fwy_hit hit, const fwy_align_path *path,
                              const uint32_t *runs, uint32_t query_length)
{
    fwy_alignment made = {hit, path->query_begin, path->query_end, path->target_begin,
                          path->target_end};
    made.hit.score = path->score;
    uint32_t *const cigar = (uint32_t *)(alignment + 1);
    if (path->run_count > 0 && path->query_begin > 0)
        cigar[made.cigar_runs++] = path->query_begin << FWY_ALIGN_RUN_SHIFT | RUN_SOFT_CLIP;
    for (uint32_t index = 0; index < path->run_count; index++) {
        const uint32_t kind = kind_of(runs[index]);
        const uint32_t count = fwy_cigar_run_length(runs[index]);
        const bool is_gap = kind == FWY_ALIGN_RUN_INSERTION || kind == FWY_ALIGN_RUN_DELETION;
        made.columns += count;
        made.matches += kind == FWY_ALIGN_RUN_MATCH ? count : 0;
        made.gap_columns += is_gap ? count : 0;
        made.gaps += is_gap;
        cigar[made.cigar_runs++] = runs[index];
    }
    if (path->run_count > 0 && path->query_end < query_length)
        cigar[made.cigar_runs++] =
            (query_length - path->query_end) << FWY_ALIGN_RUN_SHIFT | RUN_SOFT_CLIP;
    *alignment = made;
    return sizeof made + made.cigar_runs * sizeof *cigar;
}

static uint64_t length_of(const path_list *list, uint64_t path, bool of_target)
{
    const uint64_t *const start = list->starts + 2 * (list->first_pair + path) + of_target;
    return start[1] - start[0];
}

static void divide(path_division *self)
{
    const path_list *const list = self->list;
    const uint64_t step = max_u64(divide_up(list->count, MOST_PARTS), FEWEST_IN_PART);
    path_cursor next = {0};
    while (next.path < list->count) {
        for (const uint64_t end = min_u64(next.path + step, list->count); next.path < end;
             next.path++) {
            const fwy_align_path *const path = &list->paths[next.path];
            const uint64_t clips = (uint64_t)(path->query_begin > 0) +
                                   (path->query_end < length_of(list, next.path, false));
            next.run += path->run_count;
            next.byte += sizeof(fwy_alignment) +
                         (path->run_count ? path->run_count + clips : 0) * sizeof(uint32_t);
        }
        self->parts[++self->part_count] = next;
    }
}

static void check_part(void *context, uint64_t index, uint32_t lane)
{
    (void)lane;
    path_division *const self = context;
    const path_list *const list = self->list;
    for (path_cursor at = self->parts[index]; at.path < self->parts[index + 1].path; at.path++) {
        if (!path_is_possible(&list->paths[at.path], list->runs + at.run,
                              length_of(list, at.path, false), length_of(list, at.path, true)))
            self->is_possible = false;
        at.run += list->paths[at.path].run_count;
    }
}

bool paths_are_possible(const call *call, const path_list *list)
{
    path_division self = {list, .is_possible = true};
    divide(&self);
    if (self.parts[self.part_count].run != list->run_count)
        return false;
    call_parallel_for(call, self.part_count, check_part, &self);
    return self.is_possible;
}

static void write_part(void *context, uint64_t index, uint32_t lane)
{
    (void)lane;
    const path_division *const self = context;
    const path_list *const list = self->list;
    for (path_cursor at = self->parts[index]; at.path < self->parts[index + 1].path; at.path++) {
        const uint32_t pair = (uint32_t)(list->first_pair + at.path);
        at.byte += alignment_write((fwy_alignment *)(self->alignments + at.byte),
                                   list->hits ? list->hits[pair] : (fwy_hit){pair, pair},
                                   &list->paths[at.path], list->runs + at.run,
                                   (uint32_t)length_of(list, at.path, false));
        at.run += list->paths[at.path].run_count;
    }
}

fwy_status paths_to_alignments(const call *call, const path_list *list, bytes *alignments)
{
    path_division self = {list};
    divide(&self);
    alignments->size = 0;
    TRY(bytes_reserve(alignments, self.parts[self.part_count].byte));
    alignments->size = self.parts[self.part_count].byte;
    self.alignments = alignments->data;
    call_parallel_for(call, self.part_count, write_part, &self);
    return FWY_OK;
}

static fwy_status add_run(fwy_align_path *path, bytes *runs, uint32_t run)
{
    if (path->run_count > 0) {
        uint32_t *const last = (uint32_t *)(runs->data + runs->size) - 1;
        if (kind_of(*last) == kind_of(run)) {
            *last += run - kind_of(run);
            return FWY_OK;
        }
    }
    path->run_count++;
    return bytes_append(runs, &run, sizeof run);
}

static fwy_status relabel_path(fwy_align_path *path, const uint32_t *run,
                               const fwy_align_scoring *scoring, const uint8_t *query,
                               const uint8_t *target, bytes *runs)
{
    const uint32_t *const end = run + path->run_count;
    for (path->run_count = 0; run < end; run++) {
        const uint32_t kind = kind_of(*run);
        const uint32_t count = fwy_cigar_run_length(*run);
        if (kind != FWY_ALIGN_RUN_MISMATCH)
            TRY(add_run(path, runs, *run));
        for (uint32_t k = 0; kind == FWY_ALIGN_RUN_MISMATCH && k < count; k++) {
            const bool is_match =
                scoring->matrix[fwy_align_code(query[k])][fwy_align_code(target[k])] ==
                scoring->matrix[fwy_align_code('A')][fwy_align_code('A')];
            TRY(add_run(path, runs,
                        1 << FWY_ALIGN_RUN_SHIFT | (is_match ? FWY_ALIGN_RUN_MATCH : kind)));
        }
        query += kind != FWY_ALIGN_RUN_DELETION ? count : 0;
        target += kind != FWY_ALIGN_RUN_INSERTION ? count : 0;
    }
    return FWY_OK;
}

fwy_status paths_relabel(path_list *list, const fwy_align_scoring *scoring, const uint8_t *letters,
                         relabelled_paths *memory)
{
    memory->paths.size = memory->runs.size = 0;
    TRY(bytes_append(&memory->paths, list->paths, list->count * sizeof *list->paths));
    TRY(bytes_reserve(&memory->runs, 0));
    fwy_align_path *const paths = (fwy_align_path *)memory->paths.data;
    const uint32_t *runs = list->runs;
    for (uint64_t k = 0; k < list->count; runs += list->paths[k++].run_count) {
        const uint64_t *const starts = list->starts + 2 * (list->first_pair + k);
        TRY(relabel_path(&paths[k], runs, scoring, letters + starts[0] + paths[k].query_begin,
                         letters + starts[1] + paths[k].target_begin, &memory->runs));
    }
    list->paths = paths;
    list->runs = (const uint32_t *)memory->runs.data;
    list->run_count = memory->runs.size / sizeof *runs;
    return FWY_OK;
}

/* `gap` is the letter of the runs that skip this sequence. */
static void spell_row(const fwy_alignment *alignment, const char *letters, char gap, char *row)
{
    for (uint32_t index = 0; index < alignment->cigar_runs; index++) {
        const uint32_t run = fwy_alignment_cigar(alignment)[index];
        const uint32_t count = fwy_cigar_run_length(run);
        if (kind_of(run) == RUN_SOFT_CLIP)
            continue;
        if (fwy_cigar_run_letter(run) == gap) {
            memset(row, '-', count);
        } else {
            memcpy(row, letters, count);
            letters += count;
        }
        row += count;
    }
    *row = '\0';
}

void alignment_spell(const fwy_alignment *alignment, const char *query, const char *target,
                     char *query_row, char *target_row)
{
    spell_row(alignment, query, 'D', query_row);
    spell_row(alignment, target, 'I', target_row);
}

void fwy_alignment_rows(const fwy_alignment *alignment, const char *query, const char *target,
                        char *query_row, char *target_row)
{
    alignment_spell(alignment, query + alignment->query_begin, target + alignment->target_begin,
                    query_row, target_row);
}
