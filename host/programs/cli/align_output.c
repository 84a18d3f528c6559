#include "programs/cli/align_output.h"

#include <inttypes.h>
#include <stdlib.h>

#include "support/util.h"

#define PRETTY_WIDTH 60
#define SAM_MAX_NAME 254

enum {
    SAM_UNMAPPED = 0x4,
    SAM_REVERSE = 0x10,
    SAM_SECONDARY = 0x100
};

/* An alignment with its letters. The query is the strand that aligns. */
typedef struct alignment_text {
    const fwy_alignment *found;
    fwy_sequence query;
    fwy_sequence target;
    char *query_row;
    char *target_row;
} alignment_text;

static void put_cigar(const fwy_alignment *found, FILE *file)
{
    const uint32_t *const cigar = fwy_alignment_cigar(found);
    for (uint32_t index = 0; index < found->cigar_runs; index++)
        fprintf(file, "%" PRIu32 "%c", fwy_cigar_run_length(cigar[index]),
                fwy_cigar_run_letter(cigar[index]));
    if (found->cigar_runs == 0)
        fputc('*', file);
}

static double identity_of(const fwy_alignment *found)
{
    return found->columns ? 100.0 * found->matches / found->columns : 0;
}

/* Counted from 1, or 0 for an empty range. */
static uint32_t first_place(uint32_t begin, uint32_t end)
{
    return begin + (begin < end);
}

/* ---- TSV ------------------------------------------------------------------------------------ */

static void print_tsv_header(const align_printer *self)
{
    fprintf(self->file, "query\ttarget\tscore%s%s%s\n",
            self->has_alignments ? "\tquery_start\tquery_end\ttarget_start\ttarget_"
                                   "end\tcigar\tidentity\tgaps\tgap_columns"
                                 : "",
            self->has_rows ? "\tquery_aligned\ttarget_aligned" : "",
            self->has_strands ? "\tstrand" : "");
}

static void print_tsv(const align_printer *self, const fwy_hit *hit, const alignment_text *full)
{
    const char *const target = fwy_sequences_get(self->targets, hit->target).id;
    if (self->profiles)
        fprintf(self->file, "%s\t%s\t%.4f", fwy_profiles_get(self->profiles, hit->query).name,
                target, hit->bits);
    else
        fprintf(self->file, "%s\t%s\t%" PRId32, fwy_sequences_get(self->queries, hit->query).id,
                target, hit->score);
    if (full) {
        const fwy_alignment *const found = full->found;
        fprintf(self->file, "\t%" PRIu32 "\t%" PRIu32 "\t%" PRIu32 "\t%" PRIu32 "\t",
                first_place(found->query_begin, found->query_end), found->query_end,
                first_place(found->target_begin, found->target_end), found->target_end);
        put_cigar(found, self->file);
        fprintf(self->file, "\t%.2f\t%" PRIu32 "\t%" PRIu32, identity_of(found), found->gaps,
                found->gap_columns);
        if (self->has_rows)
            fprintf(self->file, "\t%s\t%s", full->query_row, full->target_row);
    }
    fputs(!self->has_strands ? "\n" : hit->is_reverse ? "\t-\n" : "\t+\n", self->file);
}

/* ---- SAM ------------------------------------------------------------------------------------ */

static bool sam_allows(const char *id, size_t place, bool is_target)
{
    const char character = id[place];
    if (character < '!' || character > '~')
        return false;
    if (!is_target)
        return character != '@' && strcmp(id, "*") != 0;
    return !strchr("\\,\"`'()[]{}<>", character) && (place > 0 || !strchr("*=", character));
}

/* What SAM forbids in a name is written as %XX. Returns the length; `file` may be NULL. */
static size_t put_sam_name(const char *id, bool is_target, FILE *file)
{
    size_t length = 0;
    for (size_t place = 0; id[place]; place++) {
        const bool is_plain = sam_allows(id, place, is_target);
        length += is_plain ? 1 : sizeof "%XX" - 1;
        if (file)
            fprintf(file, is_plain ? "%c" : "%%%02X", (uint8_t)id[place]);
    }
    if (file && length == 0)
        fputc('*', file);
    return length;
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

/* `text` holds `count` names, each ended by NUL. */
static fwy_status check_distinct(const char *text, size_t count)
{
    const char **const names = calloc(count + 1, sizeof *names);
    if (!names)
        return cli_fail_no_memory();
    for (size_t index = 0; index < count; index++, text += strlen(text) + 1)
        names[index] = text;
    qsort(names, count, sizeof *names, compare_names);
    const char *repeated = NULL;
    for (size_t index = 1; index < count && !repeated; index++)
        repeated = strcmp(names[index - 1], names[index]) == 0 ? names[index] : NULL;
    free(names);
    if (repeated)
        return cli_fail(FWY_BAD_INPUT,
                        "SAM needs a different id for each target, and \"%s\" is repeated",
                        repeated);
    return FWY_OK;
}

/* Targets are compared as they will be written, since "a(" and "a%28" come out the same. */
static fwy_status check_sam_names(const align_printer *self)
{
    for (size_t index = 0; index < fwy_sequences_count(self->queries); index++)
        if (put_sam_name(fwy_sequences_get(self->queries, index).id, false, NULL) > SAM_MAX_NAME)
            return cli_fail(FWY_BAD_INPUT, "the id of query %zu is longer than SAM's %d characters",
                            index + 1, SAM_MAX_NAME);
    const size_t count = fwy_sequences_count(self->targets);
    size_t size = 1;
    for (size_t index = 0; index < count; index++) {
        const size_t length = put_sam_name(fwy_sequences_get(self->targets, index).id, true, NULL);
        if (length == 0)
            return cli_fail(FWY_BAD_INPUT,
                            "SAM needs an id for each target, and that of target %zu is empty",
                            index + 1);
        size += length + 1;
    }
    char *const text = malloc(size);
    FILE *const file = text ? fmemopen(text, size, "w") : NULL;
    for (size_t index = 0; file && index < count; index++) {
        put_sam_name(fwy_sequences_get(self->targets, index).id, true, file);
        fputc('\0', file);
    }
    const fwy_status status =
        file && fclose(file) == 0 ? check_distinct(text, count) : cli_fail_no_memory();
    free(text);
    return status;
}

static void print_sam_header(const align_printer *self)
{
    fputs("@HD\tVN:1.6\tSO:unsorted\tGO:query\n", self->file);
    for (size_t index = 0; index < fwy_sequences_count(self->targets); index++) {
        const fwy_sequence target = fwy_sequences_get(self->targets, index);
        if (target.length == 0)
            continue;
        fputs("@SQ\tSN:", self->file);
        put_sam_name(target.id, true, self->file);
        fprintf(self->file, "\tLN:%zu\n", target.length);
    }
    fprintf(self->file, "@PG\tID:fallway\tPN:fallway\tVN:%s\n", fwy_version());
}

/* SAM has no letter for a stop, and knows U as T. */
static void put_sam_letters(const align_printer *self, fwy_sequence query, bool is_reverse)
{
    const bool are_nucleotides = fwy_sequences_are_nucleotides(self->queries);
    for (size_t place = 0; place < query.length; place++) {
        const char letter = query.letters[place];
        fputc(letter == '*' ? 'X' : letter == 'U' && are_nucleotides ? 'T' : letter, self->file);
    }
    fputs(query.length ? "\t" : "*\t", self->file);
    for (size_t place = 0; query.qualities && place < query.length; place++)
        fputc(query.qualities[is_reverse ? query.length - 1 - place : place], self->file);
    if (!query.qualities || query.length == 0)
        fputc('*', self->file);
}

/* Each query before `end` that has no line yet gets one. */
static void print_unmapped(align_printer *self, size_t end)
{
    for (; self->next_query < end; self->next_query++) {
        const fwy_sequence query = fwy_sequences_get(self->queries, self->next_query);
        put_sam_name(query.id, false, self->file);
        fprintf(self->file, "\t%d\t*\t0\t0\t*\t*\t0\t0\t", SAM_UNMAPPED);
        put_sam_letters(self, query, false);
        fputc('\n', self->file);
    }
}

/* SAM's NM. Only A, C, G and T can match, so N against N is a difference. SAM says nothing of
 * proteins, which get the plain count. */
static uint32_t count_differences(const align_printer *self, const alignment_text *full)
{
    if (!fwy_sequences_are_nucleotides(self->queries) &&
        !fwy_sequences_are_nucleotides(self->targets))
        return full->found->columns - full->found->matches;
    uint32_t count = 0;
    for (uint32_t column = 0; column < full->found->columns; column++) {
        const int base = full->query_row[column] == 'U' ? 'T' : full->query_row[column];
        const int other = full->target_row[column] == 'U' ? 'T' : full->target_row[column];
        count += base != other || !strchr("ACGT", base);
    }
    return count;
}

/* A query's hits come best first. */
static void print_sam(align_printer *self, const alignment_text *full)
{
    const fwy_alignment *const found = full->found;
    if (found->query_begin == found->query_end || found->target_begin == found->target_end)
        return;
    print_unmapped(self, found->hit.query);
    const int flags = (found->hit.is_reverse ? SAM_REVERSE : 0) |
                      (found->hit.query < self->next_query ? SAM_SECONDARY : 0);
    self->next_query = found->hit.query + 1;
    put_sam_name(full->query.id, false, self->file);
    fprintf(self->file, "\t%d\t", flags);
    put_sam_name(full->target.id, true, self->file);
    fprintf(self->file, "\t%" PRIu32 "\t255\t", found->target_begin + 1);
    put_cigar(found, self->file);
    fputs("\t*\t0\t0\t", self->file);
    put_sam_letters(self, full->query, found->hit.is_reverse);
    fprintf(self->file, "\tAS:i:%" PRId32 "\tNM:i:%" PRIu32 "\n", found->hit.score,
            count_differences(self, full));
}

/* ---- Side by side --------------------------------------------------------------------------- */

/* *place counts the sequence's letters so far. */
static void print_row(FILE *file, const char *label, const char *row, int width, uint32_t *place)
{
    const uint32_t begin = *place;
    for (int column = 0; column < width; column++)
        *place += row[column] != '-';
    fprintf(file, "%-6s %9" PRIu32 " %.*s %" PRIu32 "\n", label, first_place(begin, *place), width,
            row, *place);
}

static void print_pretty(FILE *file, const alignment_text *full)
{
    const fwy_alignment *const found = full->found;
    fprintf(file,
            "%s%s against %s\nscore %" PRId32 ", identity %" PRIu32 "/%" PRIu32
            " (%.1f%%), gaps %" PRIu32 " (%" PRIu32 " columns)\n\n",
            full->query.id, found->hit.is_reverse ? " (reverse complement)" : "", full->target.id,
            found->hit.score, found->matches, found->columns, identity_of(found), found->gaps,
            found->gap_columns);
    const uint32_t *run = fwy_alignment_cigar(found);
    run += found->columns > 0 && fwy_cigar_run_letter(*run) == 'S';
    uint32_t used = 0; /* of that run */
    uint32_t query_place = found->query_begin;
    uint32_t target_place = found->target_begin;
    for (uint32_t first = 0; first < found->columns; first += PRETTY_WIDTH) {
        const int width = (int)min_u64(found->columns - first, PRETTY_WIDTH);
        char marks[PRETTY_WIDTH];
        for (int column = 0; column < width; column++, used++) {
            if (used == fwy_cigar_run_length(*run)) {
                run++;
                used = 0;
            }
            marks[column] = (char)(fwy_cigar_run_letter(*run) == '='   ? '|'
                                   : fwy_cigar_run_letter(*run) == 'X' ? '.'
                                                                       : ' ');
        }
        print_row(file, "query", full->query_row + first, width, &query_place);
        fprintf(file, "%16s %.*s\n", "", width, marks);
        print_row(file, "target", full->target_row + first, width, &target_place);
        fputc('\n', file);
    }
}

/* ---- Any format ----------------------------------------------------------------------------- */

static bool print_alignment(align_printer *self, const fwy_alignment *found)
{
    alignment_text full = {found, fwy_sequences_get(self->queries, found->hit.query),
                           fwy_sequences_get(self->targets, found->hit.target)};
    const size_t row_size = (size_t)found->columns + 1;
    if (2 * row_size + full.query.length > self->scratch_size) {
        free(self->scratch);
        self->scratch_size = 2 * row_size + full.query.length;
        self->scratch = malloc(self->scratch_size);
    }
    if (!self->scratch)
        return false;
    full.query_row = self->scratch;
    full.target_row = full.query_row + row_size;
    if (found->hit.is_reverse) {
        fwy_reverse_complement(full.query.letters, full.query.length, full.target_row + row_size);
        full.query.letters = full.target_row + row_size;
    }
    fwy_alignment_rows(found, full.query.letters, full.target.letters, full.query_row,
                       full.target_row);
    if (self->format == ALIGN_SAM)
        print_sam(self, &full);
    else if (self->format == ALIGN_PRETTY)
        print_pretty(self->file, &full);
    else
        print_tsv(self, &found->hit, &full);
    return true;
}

bool align_print(void *printer, const void *data, size_t size)
{
    align_printer *const self = printer;
    const void *const end = (const char *)data + size;
    while (data < end) {
        if (self->has_alignments) {
            if (!print_alignment(self, data))
                return false;
            data = fwy_alignment_next(data);
        } else if (self->has_scores) {
            print_tsv(self,
                      &(fwy_hit){self->next_query, self->next_query, {*(const int32_t *)data}},
                      NULL);
            self->next_query++;
            data = (const int32_t *)data + 1;
        } else {
            print_tsv(self, data, NULL);
            data = (const fwy_hit *)data + 1;
        }
    }
    return !ferror(self->file);
}

fwy_status align_print_begin(align_printer *self)
{
    if (self->format == ALIGN_SAM) {
        CLI_TRY(check_sam_names(self));
        print_sam_header(self);
    } else if (self->format == ALIGN_TSV && self->has_header) {
        print_tsv_header(self);
    }
    return FWY_OK;
}

void align_print_end(align_printer *self, fwy_status status)
{
    if (status == FWY_OK && self->format == ALIGN_SAM)
        print_unmapped(self, fwy_sequences_count(self->queries));
    free(self->scratch);
}
