#include "align/alignment.h"

#include <string.h>

#define RUN_SOFT_CLIP 4

static uint32_t kind_of(uint32_t run)
{
    return run % (1 << FWY_ALIGN_RUN_SHIFT);
}

bool path_is_possible(const fwy_align_path *path, const uint32_t *runs, uint64_t query_length,
                      uint64_t target_length)
{
    const uint32_t kinds = 1 << FWY_ALIGN_RUN_INSERTION | 1 << FWY_ALIGN_RUN_DELETION |
                           1 << FWY_ALIGN_RUN_MATCH | 1 << FWY_ALIGN_RUN_MISMATCH;
    uint64_t i = path->query_begin;
    uint64_t j = path->target_begin;
    for (uint32_t index = 0; index < path->run_count; index++) {
        const uint32_t kind = kind_of(runs[index]);
        const uint32_t count = fwy_cigar_count(runs[index]);
        if (!(kinds >> kind & 1) || count == 0)
            return false;
        i += kind != FWY_ALIGN_RUN_DELETION ? count : 0;
        j += kind != FWY_ALIGN_RUN_INSERTION ? count : 0;
    }
    return i == path->query_end && j == path->target_end && i <= query_length && j <= target_length;
}

size_t alignment_write(fwy_alignment *alignment, fwy_hit hit, const fwy_align_path *path,
                       const uint32_t *runs, uint32_t query_length)
{
    fwy_alignment made = {hit, path->query_begin, path->query_end, path->target_begin,
                          path->target_end};
    made.hit.score = path->score;
    uint32_t *const cigar = (uint32_t *)(alignment + 1);
    if (path->run_count > 0 && path->query_begin > 0)
        cigar[made.cigar_length++] = path->query_begin << FWY_ALIGN_RUN_SHIFT | RUN_SOFT_CLIP;
    for (uint32_t index = 0; index < path->run_count; index++) {
        const uint32_t kind = kind_of(runs[index]);
        const uint32_t count = fwy_cigar_count(runs[index]);
        const bool is_gap = kind == FWY_ALIGN_RUN_INSERTION || kind == FWY_ALIGN_RUN_DELETION;
        made.columns += count;
        made.matches += kind == FWY_ALIGN_RUN_MATCH ? count : 0;
        made.gap_columns += is_gap ? count : 0;
        made.gaps += is_gap;
        cigar[made.cigar_length++] = runs[index];
    }
    if (path->run_count > 0 && path->query_end < query_length)
        cigar[made.cigar_length++] =
            (query_length - path->query_end) << FWY_ALIGN_RUN_SHIFT | RUN_SOFT_CLIP;
    *alignment = made;
    return sizeof made + made.cigar_length * sizeof *cigar;
}

/* `gap` is the letter of the runs that skip this sequence. */
static void spell_row(const fwy_alignment *alignment, const char *letters, char gap, char *row)
{
    for (uint32_t index = 0; index < alignment->cigar_length; index++) {
        const uint32_t run = fwy_alignment_cigar(alignment)[index];
        const uint32_t count = fwy_cigar_count(run);
        if (kind_of(run) == RUN_SOFT_CLIP)
            continue;
        if (fwy_cigar_letter(run) == gap) {
            memset(row, '-', count);
        } else {
            memcpy(row, letters, count);
            letters += count;
        }
        row += count;
    }
    *row = '\0';
}

void fwy_alignment_rows(const fwy_alignment *alignment, const char *query, const char *target,
                        char *query_row, char *target_row)
{
    spell_row(alignment, query + alignment->query_begin, 'D', query_row);
    spell_row(alignment, target + alignment->target_begin, 'I', target_row);
}
