#include "programs/cli/search_output.h"

#include <inttypes.h>
#include <stdlib.h>

#include "support/util.h"

#define PRETTY_WIDTH 60
#define SEPARATORS ", \t"

/* The first twelve are BLAST's usual table. */
// clang-format off
#define ALL_COLUMNS(X) \
    X(qseqid) X(sseqid) X(pident) X(length) X(mismatch) X(gapopen) X(qstart) X(qend) X(sstart) \
    X(send) X(evalue) X(bitscore) X(score) X(nident) X(positive) X(ppos) X(gaps) X(qlen) X(slen) \
    X(qcovhsp) X(qframe) X(sframe) X(sstrand) X(qseq) X(sseq) X(stitle)
// clang-format on
#define STANDARD_COLUMNS 12

#define AS_CONSTANT(name) COLUMN_##name,
#define AS_NAME(name) #name,
#define AS_LISTED(name) " " #name

typedef enum search_column {
    ALL_COLUMNS(AS_CONSTANT)
} search_column;

static const char *const column_names[] = {ALL_COLUMNS(AS_NAME)};

static bool is_named(const char *word, size_t length, const char *name)
{
    return length == strlen(name) && strncasecmp(word, name, length) == 0;
}

static fwy_status add_columns(search_printer *self, size_t first, size_t count)
{
    if (self->column_count + count > SEARCH_MOST_COLUMNS)
        return cli_fail(FWY_BAD_ARGUMENT, "--columns takes at most %d", SEARCH_MOST_COLUMNS);
    for (size_t column = first; column < first + count; column++)
        self->columns[self->column_count++] = (uint8_t)column;
    return FWY_OK;
}

static fwy_status add_named(search_printer *self, const char *word, size_t length)
{
    if (is_named(word, length, "std"))
        return add_columns(self, 0, STANDARD_COLUMNS);
    for (size_t column = 0; column < COUNT_OF(column_names); column++)
        if (is_named(word, length, column_names[column]))
            return add_columns(self, column, 1);
    return cli_fail(FWY_BAD_ARGUMENT,
                    "there is no column '%.*s'; there are: std" ALL_COLUMNS(AS_LISTED), (int)length,
                    word);
}

fwy_status search_choose_columns(search_printer *self, const char *names)
{
    while (*(names += strspn(names, SEPARATORS))) {
        const size_t length = strcspn(names, SEPARATORS);
        CLI_TRY(add_named(self, names, length));
        names += length;
    }
    return self->column_count ? FWY_OK : cli_fail(FWY_BAD_ARGUMENT, "--columns names no column");
}

void search_print_header(const search_printer *self)
{
    for (size_t k = 0; k < self->column_count; k++)
        fprintf(self->file, "%s%c", column_names[self->columns[k]],
                k + 1 < self->column_count ? '\t' : '\n');
}

/* ---- The table ------------------------------------------------------------------------------ */

/* BLAST counts from 1 and includes the end. On the reverse strand it starts at the higher end. */
static uint32_t start_of(uint32_t begin, uint32_t end, int32_t frame)
{
    return frame < 0 ? end : begin + 1;
}

static uint32_t end_of(uint32_t begin, uint32_t end, int32_t frame)
{
    return frame < 0 ? begin + 1 : end;
}

static void put_number(FILE *file, int64_t number)
{
    char digits[24];
    char *first = digits + sizeof digits;
    for (int64_t rest = llabs(number); rest > 0 || first == digits + sizeof digits; rest /= 10)
        *--first = (char)('0' + rest % 10);
    if (number < 0)
        *--first = '-';
    fwrite_unlocked(first, 1, (size_t)(digits + sizeof digits - first), file);
}

/* Below this, awk and sort take a number for text or for an error. */
static void put_evalue(FILE *file, double evalue)
{
    if (evalue < 1e-300)
        fputs("0.0", file);
    else
        fprintf(file, evalue < 1e-3 ? "%.2e" : "%.3g", evalue);
}

/* A tab in a description would make another column. */
static void put_description(FILE *file, const fwy_search_hit *hit)
{
    const char *text = fwy_search_hit_text(hit, hit->target_description);
    fprintf(file, *text ? "%s " : "%s", fwy_search_hit_text(hit, hit->target_id));
    for (; *text; text++)
        fputc_unlocked(*text == '\t' ? ' ' : *text, file);
}

static int64_t number_in(search_column column, const fwy_search_hit *hit)
{
    const int64_t covered = hit->query_end - hit->query_begin;
    const int64_t numbers[COUNT_OF(column_names)] = {
        [COLUMN_length] = hit->columns,
        [COLUMN_mismatch] = hit->mismatches,
        [COLUMN_gapopen] = hit->gaps,
        [COLUMN_qstart] = start_of(hit->query_begin, hit->query_end, hit->query_frame),
        [COLUMN_qend] = end_of(hit->query_begin, hit->query_end, hit->query_frame),
        [COLUMN_sstart] = start_of(hit->target_begin, hit->target_end, hit->target_frame),
        [COLUMN_send] = end_of(hit->target_begin, hit->target_end, hit->target_frame),
        [COLUMN_score] = hit->score,
        [COLUMN_nident] = hit->matches,
        [COLUMN_positive] = hit->positives,
        [COLUMN_gaps] = hit->gap_columns,
        [COLUMN_qlen] = hit->query_length,
        [COLUMN_slen] = hit->target_length,
        [COLUMN_qcovhsp] = (100 * covered + hit->query_length / 2) / hit->query_length,
        [COLUMN_qframe] = hit->query_frame,
        [COLUMN_sframe] = hit->target_frame,
    };
    return numbers[column];
}

static void put_column(const search_printer *self, search_column column, const fwy_search_hit *hit)
{
    FILE *const file = self->file;
    switch (column) {
    case COLUMN_qseqid:
        fputs(fwy_sequences_get(self->queries, hit->query).id, file);
        break;
    case COLUMN_sseqid:
        fputs(fwy_search_hit_text(hit, hit->target_id), file);
        break;
    case COLUMN_stitle:
        put_description(file, hit);
        break;
    case COLUMN_qseq:
    case COLUMN_sseq:
        fputs(fwy_search_hit_text(hit, column == COLUMN_qseq ? hit->query_row : hit->target_row),
              file);
        break;
    case COLUMN_sstrand:
        fputs(hit->target_frame < 0 ? "minus" : hit->target_frame > 0 ? "plus" : "N/A", file);
        break;
    case COLUMN_pident:
        fprintf(file, "%.3f", 100.0 * hit->matches / hit->columns);
        break;
    case COLUMN_ppos:
        fprintf(file, "%.2f", 100.0 * hit->positives / hit->columns);
        break;
    case COLUMN_evalue:
        put_evalue(file, hit->evalue);
        break;
    case COLUMN_bitscore:
        fprintf(file, "%.1f", hit->bits);
        break;
    default:
        put_number(file, number_in(column, hit));
    }
}

static void print_line(const search_printer *self, const fwy_search_hit *hit)
{
    for (size_t k = 0; k < self->column_count; k++) {
        put_column(self, self->columns[k], hit);
        fputc_unlocked(k + 1 < self->column_count ? '\t' : '\n', self->file);
    }
}

/* ---- Side by side --------------------------------------------------------------------------- */

typedef struct pretty_row {
    const char *label;
    const char *letters;
    int64_t next; /* the position of its next letter */
    int direction;
    int letter_size; /* 3 if it is translated */
} pretty_row;

static pretty_row row_of(const char *label, const char *letters, uint32_t begin, uint32_t end,
                         int32_t frame, int32_t other_frame)
{
    return (pretty_row){label, letters, start_of(begin, end, frame), frame < 0 ? -1 : 1,
                        frame && !other_frame ? 3 : 1};
}

static void print_row(FILE *file, pretty_row *row, int width)
{
    const int64_t start = row->next;
    for (int column = 0; column < width; column++)
        row->next += row->letters[column] == '-' ? 0 : row->direction * row->letter_size;
    const int64_t end = row->next - row->direction;
    fprintf(file, "%-6s %10" PRId64 " %.*s %" PRId64 "\n", row->label,
            row->next == start ? end : start, width, row->letters, end);
    row->letters += width;
}

static char mark_for(const search_printer *self, bool are_nucleotides, char query, char target)
{
    if (query == '-' || target == '-')
        return ' ';
    if (are_nucleotides)
        return (query == 'U' ? 'T' : query) == (target == 'U' ? 'T' : target) ? '|' : ' ';
    return (char)(query == target                                     ? query
                  : fwy_matrix_score(self->matrix, query, target) > 0 ? '+'
                                                                      : ' ');
}

static void print_figures(FILE *file, const fwy_search_hit *hit)
{
    fputs("E-value ", file);
    put_evalue(file, hit->evalue);
    fprintf(file, ", %.1f bits (score %" PRId32 "), identity %" PRIu32 "/%" PRIu32 " (%.1f%%)",
            hit->bits, hit->score, hit->matches, hit->columns, 100.0 * hit->matches / hit->columns);
    if (!hit->query_frame || !hit->target_frame)
        fprintf(file, ", positives %" PRIu32, hit->positives);
    fprintf(file, ", gaps %" PRIu32, hit->gap_columns);
    if (hit->query_frame && hit->target_frame)
        fprintf(file, ", %s strand", hit->target_frame < 0 ? "minus" : "plus");
    else if (hit->query_frame || hit->target_frame)
        fprintf(file, ", frame %+" PRId32, hit->query_frame + hit->target_frame);
    fputs("\n\n", file);
}

static void print_pretty(const search_printer *self, const fwy_search_hit *hit)
{
    FILE *const file = self->file;
    fprintf(file, "%s against ", fwy_sequences_get(self->queries, hit->query).id);
    put_description(file, hit);
    fputc('\n', file);
    print_figures(file, hit);
    pretty_row query = row_of("query", fwy_search_hit_text(hit, hit->query_row), hit->query_begin,
                              hit->query_end, hit->query_frame, hit->target_frame);
    pretty_row target =
        row_of("target", fwy_search_hit_text(hit, hit->target_row), hit->target_begin,
               hit->target_end, hit->target_frame, hit->query_frame);
    for (uint32_t first = 0; first < hit->columns; first += PRETTY_WIDTH) {
        const int width = (int)min_u64(hit->columns - first, PRETTY_WIDTH);
        char marks[PRETTY_WIDTH];
        for (int column = 0; column < width; column++)
            marks[column] = mark_for(self, hit->query_frame && hit->target_frame,
                                     query.letters[column], target.letters[column]);
        print_row(file, &query, width);
        fprintf(file, "%17s %.*s\n", "", width, marks);
        print_row(file, &target, width);
        fputc('\n', file);
    }
}

bool search_print(void *printer, const void *data, size_t size)
{
    const search_printer *const self = printer;
    const void *const end = (const char *)data + size;
    for (; data < end; data = fwy_search_hit_next(data))
        (self->is_pretty ? print_pretty : print_line)(self, data);
    return !ferror(self->file);
}
