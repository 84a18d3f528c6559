/*
 * One line reader walks the whole file, and could parse it alone. Whenever it stands at a header,
 * the rest of its piece is cut at what look like later headers, and threads parse the parts between
 * the cuts. A part that begins at a true header and parses to its very end proves that the next
 * cut is one too. If a part fails, the line reader takes over from its beginning. So a wrong cut
 * in FASTQ costs only time, and every error is found by the one reader that knows the line's
 * number.
 */
#include "ops/align/sequence_reader.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/options.h"
#include "ops/align/fasta.h"

#define PART_SIZE (256 * KIB)
#define PIECE_SIZE (32 * MIB)

typedef struct sequence_part {
    record_list parsed;
    text source; /* if it is parsed in parallel */
    uint64_t line_count;
    bool is_whole;

    /* What comes before it in the set. */
    uint32_t first_place;
    uint64_t first_id;
    uint64_t first_letter;
} sequence_part;

static sequence_part *parts_of(const sequence_reader *self)
{
    return (sequence_part *)self->parts.data;
}

static uint64_t weight_of(const record_list *list)
{
    return list->records.size + list->ids.size + list->letters.size + list->qualities.size;
}

static void for_each_part(const sequence_reader *self, size_t count, fwy_loop_body *body,
                          void *context)
{
    if (self->call->engine)
        call_parallel_for(self->call, count, body, context);
    for (size_t index = 0; !self->call->engine && index < count; index++)
        body(context, index, 0);
}

/* ---- Parsing -------------------------------------------------------------------------------- */

/* Makes the part at `index` empty. */
static fwy_status begin_part(sequence_reader *self, size_t index, text source)
{
    if (index == self->parts.size / sizeof(sequence_part))
        TRY(bytes_append(&self->parts, &(sequence_part){0}, sizeof(sequence_part)));
    sequence_part *const part = &parts_of(self)[index];
    record_list *const list = &part->parsed;
    list->count = 0;
    list->records.size = list->ids.size = list->letters.size = list->qualities.size = 0;
    part->source = source;
    return bytes_reserve(&list->letters, self->is_fastq ? source.size / 2 : source.size);
}

static fwy_status parse_record(const sequence_reader *self, line_reader *lines, record_list *list)
{
    return self->is_fastq ? parse_fastq_record(lines, list) : parse_fasta_record(lines, list);
}

static void parse_part(void *context, uint64_t index, uint32_t lane)
{
    (void)lane;
    const sequence_reader *const self = context;
    sequence_part *const part = &parts_of(self)[self->part_count + index];
    line_reader lines = {.name = "", .rest = part->source};
    record_list list = part->parsed; /* a copy shares no cache line with the next part */
    fwy_status status = next_line(&lines);
    while (status == FWY_OK && !lines.at_end)
        status = parse_record(self, &lines, &list);
    part->parsed = list;
    part->line_count = lines.number;
    part->is_whole = status == FWY_OK;
}

static const char *line_after(const char *place, const char *end)
{
    const char *const ending = memchr(place, '\n', (size_t)(end - place));
    return ending ? ending + 1 : end;
}

/* The first line after `place` that looks like a header, or else `end`. */
static const char *find_header(const sequence_reader *self, const char *place, const char *end)
{
    for (place = line_after(place, end); place < end; place = line_after(place, end)) {
        if (*place != (self->is_fastq ? '@' : '>'))
            continue;
        if (!self->is_fastq)
            break;
        const char *const third = line_after(line_after(place, end), end);
        if (third < end && *third == '+')
            break;
    }
    return place;
}

/* Cuts parts from the current line on, up to about `size` bytes. Returns how many in *count. */
static fwy_status cut_parts(sequence_reader *self, uint64_t size, size_t *count)
{
    const char *const end = self->lines.rest.data + self->lines.rest.size;
    const char *begin = self->lines.untrimmed;
    const size_t part_size = min_u64(size, PART_SIZE);
    for (*count = 0; (uint64_t)(begin - self->lines.untrimmed) < size; ++*count) {
        const char *const cut =
            find_header(self, begin + min_u64(part_size, (size_t)(end - begin)), end);
        if (cut == end) {
            self->can_share_piece = false;
            break;
        }
        TRY(begin_part(self, self->part_count + *count, (text){begin, (size_t)(cut - begin)}));
        begin = cut;
    }
    return FWY_OK;
}

static fwy_status parse_in_parallel(sequence_reader *self, uint64_t size)
{
    line_reader *const lines = &self->lines;
    const char *const end = lines->rest.data + lines->rest.size;
    const char *resumption = lines->untrimmed;
    size_t count;
    TRY(cut_parts(self, size, &count));
    for_each_part(self, count, parse_part, self);
    for (; count > 0 && parts_of(self)[self->part_count].is_whole; count--) {
        const sequence_part *const part = &parts_of(self)[self->part_count++];
        self->weight += weight_of(&part->parsed);
        lines->number += part->line_count;
        resumption += part->source.size;
    }
    if (count > 0)
        self->can_share_piece = false;
    lines->number--;
    lines->rest = (text){resumption, (size_t)(end - resumption)};
    lines->may_skip_lf = false;
    return next_line(lines);
}

/* Takes at least one record, and goes on until threads can take over. */
static fwy_status parse_alone(sequence_reader *self, uint64_t size)
{
    line_reader *const lines = &self->lines;
    TRY(begin_part(self, self->part_count, (text){0}));
    record_list *const list = &parts_of(self)[self->part_count++].parsed;
    do {
        const uint64_t size_read = lines->size_read;
        TRY(parse_record(self, lines, list));
        if (lines->size_read != size_read)
            self->can_share_piece = true;
    } while (!lines->at_end && weight_of(list) < min_u64(size, PIECE_SIZE) &&
             !(self->can_share_piece && lines->untrimmed));
    self->weight += weight_of(list);
    return FWY_OK;
}

/* ---- Joining the parts ---------------------------------------------------------------------- */

typedef struct part_join {
    const sequence_part *parts;
    fwy_sequences *set;
    uint8_t *sorted;
} part_join;

static void join_records(void *context, uint64_t index, uint32_t lane)
{
    (void)lane;
    const part_join *const self = context;
    const sequence_part *const part = &self->parts[index];
    const record_list *const list = &part->parsed;
    const sequence_record *const records = (const sequence_record *)list->records.data;
    for (uint32_t k = 0; k < list->count; k++)
        sequences_records(self->set)[part->first_place + k] =
            (sequence_record){part->first_letter + records[k].start, part->first_id + records[k].id,
                              records[k].length};
    memcpy(self->set->ids.data + part->first_id, list->ids.data, list->ids.size);
    if (list->qualities.size > 0)
        memcpy(self->set->qualities.data + part->first_letter, list->qualities.data,
               list->qualities.size);
}

static void join_letters(void *context, uint64_t index, uint32_t lane)
{
    (void)lane;
    const part_join *const self = context;
    const sequence_part *const part = &self->parts[index];
    const sequence_record *const records = (const sequence_record *)part->parsed.records.data;
    for (uint32_t k = 0; k < part->parsed.count; k++)
        memcpy(self->sorted + sequences_offset(self->set, part->first_place + k),
               part->parsed.letters.data + records[k].start, records[k].length);
}

static fwy_status make_room(const sequence_reader *self, fwy_sequences *set)
{
    uint64_t id_size = 0;
    uint64_t letter_count = 0;
    for (sequence_part *part = parts_of(self); part < parts_of(self) + self->part_count; part++) {
        if (part->parsed.count > MAX_SEQUENCE_COUNT - set->count)
            return fail(FWY_BAD_INPUT, "%s: more sequences than the limit of %" PRIu32,
                        self->lines.name, MAX_SEQUENCE_COUNT);
        part->first_place = set->count;
        part->first_id = id_size;
        part->first_letter = letter_count;
        set->count += part->parsed.count;
        id_size += part->parsed.ids.size;
        letter_count += part->parsed.letters.size;
    }
    TRY(bytes_reserve(&set->records, set->count * sizeof(sequence_record)));
    TRY(bytes_reserve(&set->ids, id_size));
    return self->is_fastq ? bytes_reserve(&set->qualities, letter_count) : FWY_OK;
}

static fwy_status join_parts(const sequence_reader *self, fwy_sequences *set)
{
    part_join join = {parts_of(self), set};
    TRY(make_room(self, set));
    for_each_part(self, self->part_count, join_records, &join);
    TRY(sequences_lay_out(set, &join.sorted));
    for_each_part(self, self->part_count, join_letters, &join);
    blob_seal(set->sorted);
    set->alphabet =
        judge_alphabet(join.sorted + sequences_starts(set)[0], sequences_letter_count(set));
    return FWY_OK;
}

/* ---- The reader ----------------------------------------------------------------------------- */

static bool is_call_cancelled(void *context)
{
    return progress_poll(context, 0);
}

static fwy_status begin_reading(sequence_reader *self, const call *call)
{
    self->call = call;
    self->can_share_piece = true;
    TRY(bytes_reserve(&self->parts, 0));
    return find_first_record(&self->lines, &self->is_fastq);
}

fwy_status sequence_reader_open(sequence_reader *self, const call *call, const char *path,
                                uint64_t flags)
{
    const fwy_reader_options options = {sizeof options, flags, PIECE_SIZE, call->engine};
    TRY(fwy_reader_open(path, &options, &self->file));
    self->watch = (fwy_call){sizeof self->watch, is_call_cancelled, .context = call->progress,
                             .report = call->report};
    self->lines =
        (line_reader){.name = file_display_name(path), .file = self->file, .watch = &self->watch};
    return begin_reading(self, call);
}

void sequence_reader_close(sequence_reader *self)
{
    for (size_t index = 0; index < self->parts.size / sizeof(sequence_part); index++)
        record_list_free(&parts_of(self)[index].parsed);
    bytes_free(&self->parts);
    bytes_free(&self->lines.joined);
    fwy_reader_close(self->file);
}

fwy_status sequence_reader_next(sequence_reader *self, uint64_t size, fwy_sequences **sequences)
{
    self->part_count = 0;
    self->weight = 0;
    while (!self->lines.at_end && self->weight < size) {
        TRY(progress_check(self->call->progress));
        TRY(self->can_share_piece && self->lines.untrimmed
                ? parse_in_parallel(self, size - self->weight)
                : parse_alone(self, size - self->weight));
    }
    fwy_sequences *const set = calloc(1, sizeof *set);
    if (!set)
        return fail_no_memory();
    const fwy_status status = join_parts(self, set);
    if (status == FWY_OK)
        *sequences = set;
    else
        fwy_sequences_close(set);
    return status;
}

double sequence_reader_share(const sequence_reader *self)
{
    const line_reader *const lines = &self->lines;
    const uint64_t position = fwy_reader_stored_position(self->file);
    if (lines->at_end || position == 0 || position > fwy_reader_stored_size(self->file))
        return 1;
    return (double)position / (double)fwy_reader_stored_size(self->file) *
           (double)(lines->size_read - lines->rest.size) / (double)lines->size_read;
}

static fwy_status begin_opening(const fwy_sequences_options *theirs, fwy_sequences_options *ours,
                                call *call)
{
    TRY(OPTIONS_READ(ours, theirs));
    return ours->engine ? call_begin(call, ours->engine, NULL)
                        : call_begin_without_engine(call, NULL);
}

fwy_status fwy_sequences_open(const char *path, const fwy_sequences_options *options,
                              fwy_sequences **sequences)
{
    REQUIRE(sequences);
    *sequences = NULL;
    REQUIRE(path);
    fwy_sequences_options chosen;
    call call;
    TRY(begin_opening(options, &chosen, &call));
    SCOPED(sequence_reader_close) sequence_reader reader = {0};
    TRY(sequence_reader_open(&reader, &call, path, chosen.reader_flags));
    return sequence_reader_next(&reader, UINT64_MAX, sequences);
}

fwy_status fwy_sequences_open_memory(const void *data, size_t size,
                                     const fwy_sequences_options *options,
                                     fwy_sequences **sequences)
{
    REQUIRE(sequences);
    *sequences = NULL;
    REQUIRE(data || size == 0);
    fwy_sequences_options chosen;
    call call;
    TRY(begin_opening(options, &chosen, &call));
    SCOPED(sequence_reader_close)
    sequence_reader reader = {.lines = {.name = "sequences", .rest = {data, size}}};
    TRY(begin_reading(&reader, &call));
    return sequence_reader_next(&reader, UINT64_MAX, sequences);
}
