/* Substitution matrices. A file lists only some letters. Each other letter is scored as X, or as N
 * for nucleotides, or failing that gets the worst score in the file. */
#include "ops/align/matrix.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "base/options.h"
#include "ops/align/alphabet.h"
#include "ops/align/text.h"

typedef struct listed_scores {
    uint8_t columns[FWY_ALIGN_CODES]; /* codes, in the file's order */
    size_t column_count;
    bool has_column[FWY_ALIGN_CODES];
    bool has_row[FWY_ALIGN_CODES];
    int8_t scores[FWY_ALIGN_CODES][FWY_ALIGN_CODES];
    int8_t worst;
} listed_scores;

static char letter_of(uint8_t code)
{
    return (char)(code ? 'A' - 1 + code : '*');
}

static bool lists(const listed_scores *listed, char letter)
{
    return listed->has_row[fwy_align_code((uint8_t)letter)];
}

static bool lists_nucleotides(const listed_scores *listed)
{
    for (const char *amino_only = "EFLPQ"; *amino_only; amino_only++)
        if (lists(listed, *amino_only))
            return false;
    return lists(listed, 'A') && lists(listed, 'C') && lists(listed, 'G') &&
           (lists(listed, 'T') || lists(listed, 'U'));
}

/* The letter whose scores `letter` takes. If none will do it stays unlisted. */
static char stand_in(const listed_scores *listed, bool is_for_nucleotides, char letter)
{
    if (is_for_nucleotides && (letter == 'T' || letter == 'U'))
        return lists(listed, 'T') ? 'T' : 'U';
    const char unknown = is_for_nucleotides ? 'N' : 'X';
    return (char)(lists(listed, letter) || !lists(listed, unknown) ? letter : unknown);
}

static void complete_matrix(const listed_scores *listed, fwy_matrix *matrix)
{
    *matrix = (fwy_matrix){.is_for_nucleotides = lists_nucleotides(listed)};
    fwy_align_scoring *const scoring = &matrix->scoring;
    for (uint8_t code = 0; code < FWY_ALIGN_CODES; code++)
        scoring->symbol[code] =
            fwy_align_code((uint8_t)stand_in(listed, matrix->is_for_nucleotides, letter_of(code)));
    /* A letter with a row but no column is an unknown one in the target. */
    const uint8_t unknown = fwy_align_code(matrix->is_for_nucleotides ? 'N' : 'X');
    for (size_t query = 0; query < FWY_ALIGN_CODES; query++) {
        for (size_t target = 0; target < FWY_ALIGN_CODES; target++) {
            const uint8_t row = scoring->symbol[query];
            const uint8_t symbol = scoring->symbol[target];
            const uint8_t column = listed->has_column[symbol] ? symbol : unknown;
            const bool is_listed = listed->has_row[row] && listed->has_column[column];
            const int score = is_listed ? listed->scores[row][column] : listed->worst;
            scoring->matrix[query][target] = (int8_t)score;
            if (score > scoring->best)
                scoring->best = score;
        }
    }
}

static fwy_status read_letter(const line_reader *reader, text field, uint8_t *code)
{
    *code = fwy_align_code((uint8_t)field.data[0]);
    if (field.size != 1 || (*code == 0 && field.data[0] != '*'))
        return fail_at(reader, "expected a single letter or '*', not \"%.*s\"", QUOTED(field));
    return FWY_OK;
}

static fwy_status read_columns(line_reader *reader, listed_scores *listed)
{
    while (reader->line.size > 0) {
        uint8_t code;
        TRY(read_letter(reader, take_field(&reader->line), &code));
        if (listed->has_column[code])
            return fail_at(reader, "there are two columns for %c", letter_of(code));
        listed->has_column[code] = true;
        listed->columns[listed->column_count++] = code;
    }
    return FWY_OK;
}

static fwy_status read_row(line_reader *reader, listed_scores *listed)
{
    uint8_t row;
    TRY(read_letter(reader, take_field(&reader->line), &row));
    if (listed->has_row[row])
        return fail_at(reader, "there are two rows for %c", letter_of(row));
    listed->has_row[row] = true;
    size_t count = 0;
    for (; count < listed->column_count && reader->line.size > 0; count++) {
        const text field = take_field(&reader->line);
        double score;
        if (!text_to_number(field, &score) || score != floor(score) || score < INT8_MIN ||
            score > INT8_MAX)
            return fail_at(reader, "expected a whole number from -128 to 127, not \"%.*s\"",
                           QUOTED(field));
        listed->scores[row][listed->columns[count]] = (int8_t)score;
        if (score < listed->worst)
            listed->worst = (int8_t)score;
    }
    if (count < listed->column_count || reader->line.size > 0)
        return fail_at(reader, "the row for %c needs exactly %zu scores", letter_of(row),
                       listed->column_count);
    return FWY_OK;
}

static fwy_status parse_matrix(line_reader *reader, void *matrix)
{
    listed_scores listed = {.worst = INT8_MAX};
    while (!reader->at_end) {
        if (reader->line.data[0] != '#')
            TRY(listed.column_count ? read_row(reader, &listed) : read_columns(reader, &listed));
        TRY(next_line(reader));
    }
    if (listed.column_count == 0)
        return fail_at(reader, "there is no matrix here");
    for (size_t column = 0; column < listed.column_count; column++)
        if (!listed.has_row[listed.columns[column]])
            return fail_at(reader, "the row for %c is missing", letter_of(listed.columns[column]));
    complete_matrix(&listed, matrix);
    return FWY_OK;
}

fwy_status matrix_load(const char *name, fwy_matrix *matrix)
{
    for (size_t index = 0; index < builtin_matrix_count; index++) {
        const builtin_matrix *const builtin = &builtin_matrices[index];
        if (strcasecmp(name, builtin->name) == 0)
            return parse_memory(builtin->text, strlen(builtin->text), name, parse_matrix, matrix);
    }
    if (strcmp(name, "-") != 0 && !strchr(name, '/') && access(name, F_OK) != 0)
        return fail(FWY_BAD_ARGUMENT,
                    "%s is neither a file nor a built-in matrix: BLOSUM45, 50, 62, 80 or 90, "
                    "PAM30, 70 or 250, or NUC.4.4",
                    name);
    return parse_file(name, parse_matrix, matrix);
}

static fwy_status keep(const fwy_matrix *loaded, fwy_matrix **matrix)
{
    *matrix = malloc(sizeof **matrix);
    if (!*matrix)
        return fail_no_memory();
    **matrix = *loaded;
    return FWY_OK;
}

fwy_status fwy_matrix_open(const char *name, const fwy_matrix_options *options, fwy_matrix **matrix)
{
    REQUIRE(matrix);
    *matrix = NULL;
    REQUIRE(name);
    TRY(options_expect_none(options));
    fwy_matrix loaded;
    TRY(matrix_load(name, &loaded));
    return keep(&loaded, matrix);
}

fwy_status fwy_matrix_open_memory(const void *data, size_t size, const fwy_matrix_options *options,
                                  fwy_matrix **matrix)
{
    REQUIRE(matrix);
    *matrix = NULL;
    REQUIRE(data || size == 0);
    TRY(options_expect_none(options));
    fwy_matrix loaded;
    TRY(parse_memory(data, size, "matrix", parse_matrix, &loaded));
    return keep(&loaded, matrix);
}

static fwy_status check_two_scores(int match, int mismatch)
{
    if (mismatch < INT8_MIN || match > INT8_MAX || mismatch >= match)
        return fail(FWY_BAD_ARGUMENT,
                    "a match (%d) must score more than a mismatch (%d), and both from -128 to 127",
                    match, mismatch);
    return FWY_OK;
}

void matrix_make_uniform(int match, int mismatch, bool for_nucleotides, fwy_matrix *matrix)
{
    listed_scores listed = {.worst = (int8_t)mismatch};
    memset(listed.scores, mismatch, sizeof listed.scores);
    for (const char *letter = for_nucleotides ? "ACGT" : "ABCDEFGHIJKLMNOPQRSTUVWYZ*"; *letter;
         letter++) {
        const uint8_t code = fwy_align_code((uint8_t)*letter);
        listed.has_column[code] = true;
        listed.scores[code][code] = (int8_t)match;
    }
    listed.has_column[fwy_align_code(for_nucleotides ? 'N' : 'X')] = true;
    memcpy(listed.has_row, listed.has_column, sizeof listed.has_row);
    complete_matrix(&listed, matrix);
}

fwy_status fwy_matrix_open_uniform(int match, int mismatch, bool for_nucleotides,
                                   fwy_matrix **matrix)
{
    REQUIRE(matrix);
    *matrix = NULL;
    TRY(check_two_scores(match, mismatch));
    fwy_matrix made;
    matrix_make_uniform(match, mismatch, for_nucleotides, &made);
    return keep(&made, matrix);
}

fwy_status fwy_matrix_open_iupac(int match, int mismatch, fwy_matrix **matrix)
{
    REQUIRE(matrix);
    *matrix = NULL;
    TRY(check_two_scores(match, mismatch));
    listed_scores listed = {.worst = (int8_t)mismatch};
    for (uint8_t query = 0; query < FWY_ALIGN_CODES; query++) {
        listed.has_row[query] = listed.has_column[query] = bases_of_code(query);
        for (uint8_t target = 0; target < FWY_ALIGN_CODES; target++)
            listed.scores[query][target] =
                (int8_t)(bases_of_code(target) & ~bases_of_code(query) ? mismatch : match);
    }
    fwy_matrix made;
    complete_matrix(&listed, &made);
    made.is_degenerate = true;
    return keep(&made, matrix);
}

void fwy_matrix_close(fwy_matrix *matrix)
{
    free(matrix);
}

const char *fwy_matrix_builtin_name(size_t index)
{
    return index < builtin_matrix_count ? builtin_matrices[index].name : NULL;
}

int fwy_matrix_score(const fwy_matrix *matrix, char query, char target)
{
    return matrix->scoring.matrix[fwy_align_code((uint8_t)query)][fwy_align_code((uint8_t)target)];
}
