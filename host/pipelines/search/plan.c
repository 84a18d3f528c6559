#include "pipelines/search/plan.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/options.h"
#include "pipelines/search/significance.h"

#define DEFAULT_MAX_EVALUE 10
#define DEFAULT_PART_SIZE (128 * MIB)
#define DEFAULT_MATCH 2
#define DEFAULT_MISMATCH (-3)

/* One sequence of this length is enough to tell its own alphabet. */
#define TELLING_LENGTH 64

static const genetic_code *find_genetic_code(uint64_t number)
{
    for (size_t index = 0; index < genetic_code_count; index++)
        if (genetic_codes[index].number == number)
            return &genetic_codes[index];
    return NULL;
}

fwy_status plan_begin(search_plan *self, const fwy_sequences *queries,
                      const fwy_search_options *options)
{
    self->queries = queries;
    fwy_search_options *const ours = &self->options;
    TRY(OPTIONS_READ(ours, options));
    TRY(options_check_flags(ours->flags, FWY_SEARCH_NO_COMPOSITION));
    if (!(ours->evalue >= 0))
        return fail(FWY_BAD_ARGUMENT, "the largest E-value must be a number above 0");
    if ((unsigned)ours->query_alphabet > FWY_ALPHABET_NUCLEOTIDE ||
        (unsigned)ours->database_alphabet > FWY_ALPHABET_NUCLEOTIDE)
        return fail(FWY_BAD_ARGUMENT, "there is no such alphabet");
    if (ours->summary)
        TRY(options_read_size(ours->summary, &(size_t){0}));
    ours->evalue = ours->evalue > 0 ? ours->evalue : DEFAULT_MAX_EVALUE;
    ours->top = ours->top ? min_u64(ours->top, UINT32_MAX) : UINT32_MAX;
    ours->genetic_code = ours->genetic_code ? ours->genetic_code : 1;
    ours->part_size = ours->part_size ? ours->part_size : DEFAULT_PART_SIZE;
    if (!find_genetic_code(ours->genetic_code))
        return fail(FWY_BAD_ARGUMENT,
                    "there is no genetic code %" PRIu64 ": NCBI has 1 to 6, 9 to 16 and 21 to 33",
                    ours->genetic_code);
    return FWY_OK;
}

/* ---- Alphabets ------------------------------------------------------------------------------ */

static const char *alphabet_name(bool are_nucleotides)
{
    return are_nucleotides ? "nucleotides" : "protein";
}

/* Any letters can be taken for a protein if the caller says so, but not for nucleotides. */
static bool contradicts(alphabet_verdict seen, fwy_alphabet stated, bool are_nucleotides)
{
    return seen.is_clear && seen.are_nucleotides != are_nucleotides &&
           stated != FWY_ALPHABET_PROTEIN;
}

static fwy_status choose_alphabet(const fwy_sequences *set, fwy_alphabet stated, const char *side,
                                  bool *are_nucleotides)
{
    *are_nucleotides = stated ? stated == FWY_ALPHABET_NUCLEOTIDE : set->alphabet.are_nucleotides;
    if (!stated && !set->alphabet.is_clear && sequences_longest(set) > 0)
        return fail(FWY_BAD_INPUT,
                    "the %s letters could be nucleotides or protein: give the %s alphabet", side,
                    side);
    if (contradicts(set->alphabet, stated, *are_nucleotides))
        return fail(FWY_BAD_INPUT,
                    "the %s alphabet is given as nucleotide, but the letters are protein", side);
    return FWY_OK;
}

static fwy_status check_each_query(const search_plan *self)
{
    for (uint32_t query = 0; query < self->queries->count; query++) {
        const text letters = sequences_letters(self->queries, query);
        if (letters.size >= TELLING_LENGTH &&
            contradicts(judge_alphabet((const uint8_t *)letters.data, letters.size),
                        self->options.query_alphabet, self->has_nucleotide_queries))
            return fail(FWY_BAD_INPUT,
                        "query %.200s looks like %s and the others like %s: search them apart%s",
                        fwy_sequences_get(self->queries, query).id,
                        alphabet_name(!self->has_nucleotide_queries),
                        alphabet_name(self->has_nucleotide_queries),
                        self->has_nucleotide_queries ? "" : ", or give the query alphabet");
    }
    return FWY_OK;
}

/* A side with no letters is taken to be like the other. */
static fwy_status choose_alphabets(search_plan *self, const fwy_sequences *targets)
{
    const fwy_search_options *const options = &self->options;
    TRY(choose_alphabet(self->queries, options->query_alphabet, "query",
                        &self->has_nucleotide_queries));
    TRY(choose_alphabet(targets, options->database_alphabet, "database",
                        &self->has_nucleotide_targets));
    if (!options->query_alphabet && sequences_longest(self->queries) == 0)
        self->has_nucleotide_queries = self->has_nucleotide_targets;
    if (!options->database_alphabet && sequences_longest(targets) == 0)
        self->has_nucleotide_targets = self->has_nucleotide_queries;
    return check_each_query(self);
}

fwy_status plan_check_part(const search_plan *self, const fwy_sequences *targets)
{
    if (!contradicts(targets->alphabet, self->options.database_alphabet,
                     self->has_nucleotide_targets))
        return FWY_OK;
    return fail(FWY_BAD_INPUT, "the database begins with %s, but has %s from about %.200s on",
                alphabet_name(self->has_nucleotide_targets),
                alphabet_name(!self->has_nucleotide_targets), fwy_sequences_get(targets, 0).id);
}

/* ---- Scoring -------------------------------------------------------------------------------- */

static bool share_matrix(const score_statistics *a, const score_statistics *b)
{
    return a->matrix && b->matrix ? strcmp(a->matrix, b->matrix) == 0
                                  : a->match == b->match && a->mismatch == b->mismatch;
}

static fwy_status load_matrix_of(const score_statistics *statistics, fwy_matrix *matrix)
{
    if (statistics->matrix)
        return matrix_load(statistics->matrix, matrix);
    matrix_make_uniform(statistics->match, statistics->mismatch, true, matrix);
    return FWY_OK;
}

static bool agree_on_standard_letters(const fwy_matrix *a, const fwy_matrix *b)
{
    const char *const standard = a->is_for_nucleotides ? STANDARD_BASES : STANDARD_AMINO_ACIDS;
    for (const char *query = standard; *query; query++)
        for (const char *target = standard; *target; target++)
            if (fwy_matrix_score(a, *query, *target) != fwy_matrix_score(b, *query, *target))
                return false;
    return a->is_for_nucleotides == b->is_for_nucleotides;
}

/* A matrix is known by its scores, so a file serves as well as a name. */
static fwy_status find_matrix(const fwy_matrix *matrix, const score_statistics **first)
{
    for (size_t index = 0; index < score_statistics_count && !matrix->is_degenerate; index++) {
        *first = &all_score_statistics[index];
        if (index > 0 && share_matrix(*first, *first - 1))
            continue;
        fwy_matrix known;
        TRY(load_matrix_of(*first, &known));
        if (agree_on_standard_letters(matrix, &known))
            return FWY_OK;
    }
    return fail(FWY_BAD_ARGUMENT, "E-values are not known for these scores: use %s",
                matrix->is_for_nucleotides
                    ? "a match and a mismatch of 1 and -1 to -4; 2 and -3, -5 or -7; 4 and -5; or "
                      "5 and -4"
                    : "BLOSUM45, 50, 62, 80 or 90, or PAM30, 70 or 250");
}

static fwy_status find_gap_costs(search_plan *self, const score_statistics *first)
{
    const int32_t open = self->options.gap_existence;
    const int32_t extend = self->options.gap_extend;
    char known[256] = "";
    for (const score_statistics *each = first;
         each < all_score_statistics + score_statistics_count && share_matrix(each, first);
         each++) {
        self->statistics = each;
        if ((!open && !extend) || (open == each->gap_existence && extend == each->gap_extend))
            return FWY_OK;
        snprintf(known + strlen(known), sizeof known - strlen(known), "%s%" PRId32 "/%" PRId32,
                 *known ? ", " : "", each->gap_existence, each->gap_extend);
    }
    return fail(FWY_BAD_ARGUMENT,
                "E-values are not known for gap costs of %" PRId32 "/%" PRId32
                " with %s: use one of %s",
                open, extend, first->matrix ? first->matrix : "these scores", known);
}

static fwy_status choose_scoring(search_plan *self)
{
    const bool aligns_nucleotides = self->has_nucleotide_queries && self->has_nucleotide_targets;
    if (self->options.matrix)
        self->rules = *self->options.matrix;
    else if (aligns_nucleotides)
        matrix_make_uniform(DEFAULT_MATCH, DEFAULT_MISMATCH, true, &self->rules);
    else
        TRY(matrix_load("BLOSUM62", &self->rules));
    if (self->rules.is_for_nucleotides != aligns_nucleotides)
        return fail(FWY_BAD_ARGUMENT, "this search aligns %s, but the scores are for %s",
                    alphabet_name(aligns_nucleotides), alphabet_name(!aligns_nucleotides));
    const score_statistics *first;
    TRY(find_matrix(&self->rules, &first));
    TRY(find_gap_costs(self, first));
    self->rules.scoring.kind = FWY_ALIGN_KIND_LOCAL;
    self->rules.scoring.open = self->statistics->gap_existence + self->statistics->gap_extend;
    self->rules.scoring.extend = self->statistics->gap_extend;
    return FWY_OK;
}

/* ---- Frames --------------------------------------------------------------------------------- */

static uint32_t find_reach(const search_plan *self)
{
    const fwy_align_scoring *const scoring = &self->rules.scoring;
    uint32_t reach = 0;
    for (uint32_t query = 0; query < self->queries->count; query++) {
        const text letters = sequences_letters(self->queries, query);
        const int64_t most = self->has_nucleotide_queries ? scoring->best * (int64_t)letters.size
                                                          : best_possible_score(scoring, letters);
        reach = (uint32_t)max_u64(reach, alignment_reach(scoring, letters.size, most, 1));
    }
    return reach;
}

fwy_status plan_complete(search_plan *self, const fwy_sequences *targets)
{
    TRY(choose_alphabets(self, targets));
    TRY(choose_scoring(self));
    self->query_frames = !self->has_nucleotide_queries ? 1
                         : plan_translates(self)       ? FRAME_COUNT
                                                       : 2;
    self->reach = self->has_nucleotide_targets ? find_reach(self) : UNBOUNDED_REACH;
    if (plan_translates(self))
        codon_table_fill(&self->codons, find_genetic_code(self->options.genetic_code)->amino_acids);
    return FWY_OK;
}

fwy_status plan_add_frames(const search_plan *self, uint32_t query, letter_list *rows)
{
    const text letters = sequences_letters(self->queries, query);
    for (uint32_t frame = 0; frame < self->query_frames; frame++) {
        if (self->query_frames < FRAME_COUNT) {
            TRY(letter_list_add(rows, letters, frame));
            continue;
        }
        const uint32_t length = frame_length(letters.size, frame);
        char *amino_acids;
        TRY(letter_list_extend(rows, length, &amino_acids));
        translate(&self->codons, letters, frame, 0, length, amino_acids);
    }
    return FWY_OK;
}

/* DNA codes in about one frame, and the other five have stops, which cut most chance alignments
 * short. So the six count as two. */
double plan_log_space(const search_plan *self, uint64_t database_letters)
{
    const double frames = self->has_nucleotide_queries || self->has_nucleotide_targets ? 2 : 1;
    const bool translates_targets = plan_translates(self) && self->has_nucleotide_targets;
    return log(frames * (double)max_u64(database_letters, 1) /
               (translates_targets ? CODON_SIZE : 1));
}
