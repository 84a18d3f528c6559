/* Conformance of align: random relatives of random sequences, under random scoring. */
#include <stdlib.h>

#include "programs/conformance/conformance.h"

#define PROTEIN "ACDEFGHIKLMNPQRSTVWY"
#define MOST_PAIRS 300

/* The parameters of a case. */
typedef struct case_kind {
    bool is_infix; /* which has variants of its own; otherwise the mode is drawn from the rest */
    bool is_traced;
} case_kind;

static const case_kind traced = {.is_traced = true};
static const case_kind infix = {.is_infix = true};
static const case_kind traced_infix = {.is_infix = true, .is_traced = true};

static case_kind kind_of(const case_state *t)
{
    return t->parameters ? *(const case_kind *)t->parameters : (case_kind){0};
}

/* How a round draws its sequences, and scores them. */
typedef struct sequence_model {
    const char *alphabet;
    fwy_matrix *matrix;
    fwy_align_options options;
    char *ancestor; /* of the sequences that are related */
    size_t ancestor_length;
} sequence_model;

typedef struct search_inputs {
    fwy_align_options options;
    fwy_sequences *queries;
    fwy_profiles *profiles;
    fwy_sequences *targets;
} search_inputs;

typedef struct pair_inputs {
    const fwy_align_options *options;
    size_t count;
    uint64_t starts[2 * MOST_PAIRS + 1];
} pair_inputs;

static void choose_gaps(rng *random, fwy_align_options *options)
{
    static const int32_t costs[][2] = {{11, 1},    {11, 1},    {10, 1},      {1, 1},   {2, 1},
                                       {4, 4},     {5, 0},     {0, 0},       {127, 3}, {128, 1},
                                       {300, 130}, {16000, 9}, {40000, 2000}};
    const int32_t *const chosen = costs[rng_below(random, COUNT_OF(costs))];
    options->gap_open = chosen[0];
    options->gap_extend = chosen[1];
    options->has_gap_costs = true;
}

/* Few letters make ties, and large scores overflow narrow lanes with short sequences. */
static bool model_open(case_state *t, sequence_model *self, size_t longest)
{
    static const struct {
        const char *alphabet;
        const char *matrix;
        int match;
        int mismatch;
    } choices[] = {
        {PROTEIN, "BLOSUM62"}, {PROTEIN "BJOUXZ*acw", "PAM30"},
        {"ACGT", "NUC.4.4"},   {"ACGTUNRYacgt", "NUC.4.4"},
        {"AC", NULL, 1, -1},   {"ACGT", NULL, 127, -128},
    };
    const size_t choice = rng_below(&t->random, COUNT_OF(choices));
    *self = (sequence_model){
        .alphabet = choices[choice].alphabet,
        .options = {sizeof self->options, kind_of(t).is_infix
                                              ? FWY_ALIGN_INFIX
                                              : (fwy_align_mode)rng_below(&t->random, 3)},
        .ancestor = case_allocate(t, longest + 1),
        .ancestor_length = longest};
    choose_gaps(&t->random, &self->options);
    case_describe(t, "mode %d, letters %s, matrix %s (%d, %d), gaps %d and %d", self->options.mode,
                  self->alphabet, choices[choice].matrix ? choices[choice].matrix : "uniform",
                  choices[choice].match, choices[choice].mismatch, self->options.gap_open,
                  self->options.gap_extend);
    if (!self->ancestor)
        return false;
    rng_fill(&t->random, self->ancestor, longest + 1, self->alphabet);
    const bool is_open =
        case_ok(t, choices[choice].matrix
                       ? fwy_matrix_open(choices[choice].matrix, NULL, &self->matrix)
                       : fwy_matrix_open_uniform(choices[choice].match, choices[choice].mismatch,
                                                 true, &self->matrix));
    self->options.matrix = self->matrix;
    return is_open;
}

static void model_close(sequence_model *self)
{
    fwy_matrix_close(self->matrix);
    free(self->ancestor);
}

/* A stretch of the ancestor with few, many or nothing but changes. */
static void write_relative(rng *random, const sequence_model *from, size_t length, FILE *file)
{
    static const uint64_t distances[] = {1, 4, 12, 60, 100000};
    const uint64_t distance = distances[rng_below(random, COUNT_OF(distances))];
    size_t place = rng_below(random, from->ancestor_length - length + 1);
    for (size_t written = 0; written < length; written++, place++) {
        char letter = from->ancestor[place % (from->ancestor_length + 1)];
        if (rng_one_in(random, distance))
            rng_fill(random, &letter, 1, from->alphabet);
        if (rng_one_in(random, 4 * distance))
            place += rng_one_in(random, 2) ? rng_size(random, 40)
                                           : -min_u64(rng_size(random, 40), place);
        fputc(letter, file);
    }
}

static size_t draw_length(rng *random, size_t least, size_t most)
{
    return least + rng_size(random, most - least);
}

static bool open_relatives(case_state *t, const sequence_model *from, size_t count, size_t least,
                           size_t most, fwy_sequences **sequences)
{
    SCOPED(case_text_close) case_text text = {0};
    if (!case_text_open(t, &text))
        return false;
    for (size_t index = 0; index < count; index++) {
        fputs("\n>\n", text.file);
        write_relative(&t->random, from, draw_length(&t->random, least, most), text.file);
    }
    const bool is_open =
        case_text_flush(t, &text) &&
        case_ok(t, fwy_sequences_open_memory(text.data, text.size, NULL, sequences));
    case_describe_bytes(t, "sequences", text.data, text.size);
    return is_open;
}

/* ---- Searches ------------------------------------------------------------------------------- */

static fwy_status search_job(fwy_engine *engine, const void *context, fwy_input input,
                             fwy_buffer *output, const fwy_call *call)
{
    (void)input;
    const search_inputs *const job = context;
    if (job->profiles)
        return fwy_align_profiles(engine, job->profiles, job->targets, &job->options, output, call);
    return fwy_align(engine, job->queries, job->targets, &job->options, output, call);
}

static void search_close(search_inputs *self)
{
    fwy_sequences_close(self->queries);
    fwy_profiles_close(self->profiles);
    fwy_sequences_close(self->targets);
}

typedef struct set_shape {
    size_t count;
    size_t least;
    size_t most;
} set_shape;

static void compare_search(case_state *t, const sequence_model *from, set_shape queries,
                           set_shape targets)
{
    SCOPED(search_close) search_inputs job = {from->options};
    if (open_relatives(t, from, queries.count, queries.least, queries.most, &job.queries) &&
        open_relatives(t, from, targets.count, targets.least, targets.most, &job.targets))
        case_compare(t, search_job, &job, NULL, 0);
}

static void small_searches(case_state *t)
{
    SCOPED(model_close) sequence_model from = {0};
    const size_t least = rng_size(&t->random, 100);
    if (model_open(t, &from, 600))
        compare_search(t, &from, (set_shape){1 + rng_size(&t->random, 4), 0, 600},
                       (set_shape){1 + rng_size(&t->random, 100), least, least + 130});
}

/* Several bands and tiles, and local scores on both sides of what 8 and 16 bits hold. */
static void wide_searches(case_state *t)
{
    SCOPED(model_close) sequence_model from = {0};
    const size_t length = t->round % 4 == 3 ? 2200 : 200 + rng_below(&t->random, 400);
    if (model_open(t, &from, length + 100)) {
        from.options.mode = t->round % 2 ? from.options.mode : FWY_ALIGN_LOCAL;
        compare_search(t, &from, (set_shape){2, length, length + 100},
                       (set_shape){t->round % 4 == 3 ? 2 : 35, length - 100, length + 100});
    }
}

static void chosen_hits(case_state *t)
{
    SCOPED(model_close) sequence_model from = {0};
    if (model_open(t, &from, 150)) {
        from.options.top = rng_size(&t->random, 20);
        from.options.has_min_score = rng_one_in(&t->random, 2);
        from.options.min_score = (double)rng_size(&t->random, 64);
        from.options.both_strands = strlen(from.alphabet) < strlen(PROTEIN);
        from.options.traceback = true;
        compare_search(t, &from, (set_shape){3, 1, 150}, (set_shape){120, 20, 150});
    }
}

/* Targets of many lengths, so that a vector's lanes end at different times. */
static void uneven_searches(case_state *t)
{
    SCOPED(model_close) sequence_model from = {0};
    if (model_open(t, &from, 3000)) {
        from.options.mode = FWY_ALIGN_LOCAL;
        compare_search(t, &from, (set_shape){1, 20, 60}, (set_shape){1000, 200, 3000});
    }
}

/* Any small costs, and targets whose scores rise in steps through the most that a lane can hold,
 * wherever the costs put that. */
static void rising_searches(case_state *t)
{
    const bool is_wide = t->round % 30 == 29;
    const int match = is_wide ? 127 : 1 + (int)rng_size(&t->random, 40);
    const int mismatch = -1 - (int)rng_size(&t->random, 127);
    const size_t most = is_wide ? UINT16_MAX / match + 4 : UINT8_MAX / match + 24;
    SCOPED(model_close) sequence_model from = {0};
    if (model_open(t, &from, most)) {
        fwy_align_options *const options = &from.options;
        options->mode = FWY_ALIGN_LOCAL;
        options->gap_open = (int32_t)rng_size(&t->random, 127);
        options->gap_extend = (int32_t)rng_size(&t->random, (uint64_t)options->gap_open);
        case_describe(t, "then local, with scores %d and %d, gaps %d and %d", match, mismatch,
                      options->gap_open, options->gap_extend);
        fwy_matrix_close(from.matrix);
        if (case_ok(t, fwy_matrix_open_uniform(match, mismatch, false, &from.matrix))) {
            options->matrix = from.matrix;
            compare_search(t, &from, (set_shape){1, most, most},
                           (set_shape){96, most - min_u64(most, 48), most});
        }
    }
}

/* Many paths for one query, some with low scores: a backend may find their ends together. */
static void traced_searches(case_state *t)
{
    SCOPED(model_close) sequence_model from = {0};
    if (model_open(t, &from, 500)) {
        from.options.mode = FWY_ALIGN_LOCAL;
        from.options.traceback = true;
        compare_search(t, &from, (set_shape){1, 200, 500}, (set_shape){70, 60, 300});
    }
}

/* ---- Pairs ---------------------------------------------------------------------------------- */

/* A failing input is shrunk, so the pairs are cut down to it. */
static fwy_status pairs_job(fwy_engine *engine, const void *context, fwy_input input,
                            fwy_buffer *output, const fwy_call *call)
{
    const pair_inputs *const job = context;
    const size_t size = case_input_size(input);
    size_t count = job->count;
    while (job->starts[2 * count] > size)
        count--;
    return fwy_align_pairs(engine, input, job->starts, count, job->options, output, call);
}

static void compare_pairs(case_state *t, set_shape queries, set_shape targets)
{
    SCOPED(model_close) sequence_model from = {0};
    SCOPED(case_text_close) case_text letters = {0};
    if (model_open(t, &from, max_u64(queries.most, targets.most)) && case_text_open(t, &letters)) {
        from.options.traceback = kind_of(t).is_traced;
        pair_inputs job = {&from.options, queries.count};
        for (size_t k = 0; k < 2 * job.count; k++) {
            const set_shape shape = k % 2 ? targets : queries;
            const size_t length = draw_length(&t->random, shape.least, shape.most);
            write_relative(&t->random, &from, length, letters.file);
            job.starts[k + 1] = job.starts[k] + length;
            if (k < 8)
                case_describe(t, "sequence %zu has %zu letters", k, length);
        }
        if (case_text_flush(t, &letters))
            case_compare(t, pairs_job, &job, letters.data, letters.size);
    }
}

static void short_pairs(case_state *t)
{
    const bool are_reads = t->round % 8 == 7;
    const set_shape shape = {1 + rng_size(&t->random, are_reads ? MOST_PAIRS - 1 : 30),
                             are_reads ? 70 : 0, are_reads ? 72 : 1100};
    compare_pairs(t, shape, shape);
}

static void long_pairs(case_state *t)
{
    static const size_t lengths[][2] = {{4200, 4100}, {2047, 1023}, {40, 70000},
                                        {9000, 30},   {2300, 7400}, {4095, 511}};
    const size_t *const pair = lengths[t->round % COUNT_OF(lengths)];
    compare_pairs(t, (set_shape){1 + t->round / COUNT_OF(lengths), pair[0], pair[0] + 2},
                  (set_shape){0, pair[1], pair[1] + 2});
}

/* The input is copies of what the pair_inputs describe. */
static fwy_status repeated_pairs_job(fwy_engine *engine, const void *context, fwy_input input,
                                     fwy_buffer *output, const fwy_call *call)
{
    const pair_inputs *const unit = context;
    const size_t sequences = 2 * unit->count;
    const size_t copies = case_input_size(input) / unit->starts[sequences];
    uint64_t *const starts = malloc((copies * sequences + 1) * sizeof *starts);
    if (!starts)
        return FWY_NO_MEMORY;
    for (size_t k = 0; k <= copies * sequences; k++)
        starts[k] = k / sequences * unit->starts[sequences] + unit->starts[k % sequences];
    const fwy_status status =
        fwy_align_pairs(engine, input, starts, copies * unit->count, unit->options, output, call);
    free(starts);
    return status;
}

/* More pairs than 16 bits can count. Their queries are short, so that the cells are few. */
static void huge_pairs(case_state *t)
{
    SCOPED(model_close) sequence_model from = {0};
    if (!model_open(t, &from, 0))
        return;
    char letters[MOST_PAIRS * 256];
    pair_inputs unit = {&from.options, MOST_PAIRS};
    for (size_t k = 0; k < 2 * unit.count; k++)
        unit.starts[k + 1] =
            unit.starts[k] + (k % 2 ? rng_between(&t->random, 200, 250) : 1 + k / 2 % 4);
    rng_fill(&t->random, letters, sizeof letters, from.alphabet);
    case_compare_huge(t, repeated_pairs_job, &unit, letters, unit.starts[2 * unit.count],
                      CASE_HUGE_SIZE);
}

/* ---- Profiles ------------------------------------------------------------------------------- */

static void write_cost(rng *random, double least, double most, FILE *file)
{
    if (least > 1 && rng_one_in(random, 50))
        fputs(" *", file);
    else
        fprintf(file, " %.5f", least + (most - least) * (double)rng_below(random, 1000) / 1000);
}

/* Its consensus is the ancestor. Cheap deletions make chains that cross many lanes. */
static void write_profile(rng *random, const sequence_model *from, const char *letters, FILE *file)
{
    const double deletion = rng_one_in(random, 3) ? 0.02 : 1;
    fprintf(file, "HMMER3/f\nNAME random\nLENG %zu\nALPH %s\nHMM", from->ancestor_length,
            strlen(letters) == 4 ? "DNA" : "amino");
    for (const char *letter = letters; *letter; letter++)
        fprintf(file, " %c", *letter);
    fputs("\nm->m m->i m->d i->m i->i d->m d->d\n", file);
    for (size_t node = 0; node <= from->ancestor_length; node++) {
        for (int line = node == 0; line < 2; line++) {
            if (line == 0)
                fprintf(file, "%zu", node);
            for (const char *letter = letters; *letter; letter++) {
                const bool is_consensus = line == 0 && *letter == from->ancestor[node - 1];
                write_cost(random, is_consensus ? 0.1 : 2, is_consensus ? 0.9 : 6, file);
            }
            fputc('\n', file);
        }
        const double ranges[][2] = {{0.06, 0.3}, {3, 6},   {2, 6},       {0.3, 1},
                                    {0.3, 1},    {0.3, 1}, {0, deletion}};
        for (size_t move = 0; move < COUNT_OF(ranges); move++)
            write_cost(random, ranges[move][0], ranges[move][1], file);
        fputc('\n', file);
    }
    fputs("//\n", file);
}

static void compare_profiles(case_state *t, uint32_t nodes, size_t target_count)
{
    SCOPED(model_close) sequence_model from = {0};
    SCOPED(case_text_close) case_text text = {0};
    SCOPED(search_close) search_inputs job = {{sizeof job.options}};
    if (model_open(t, &from, nodes + 40) && case_text_open(t, &text)) {
        const char *const letters = strlen(from.alphabet) < strlen(PROTEIN) ? "ACGT" : PROTEIN;
        case_describe(t, "two profiles of %u nodes", nodes);
        from.ancestor_length = nodes;
        write_profile(&t->random, &from, letters, text.file);
        write_profile(&t->random, &from, letters, text.file);
        from.ancestor_length = nodes + 40;
        const size_t longest = min_u64(nodes + 40, 300);
        if (case_text_flush(t, &text) &&
            case_ok(t, fwy_profiles_open_memory(text.data, text.size, NULL, &job.profiles)) &&
            open_relatives(t, &from, target_count, target_count < 10 ? longest / 2 : 0, longest,
                           &job.targets))
            case_compare(t, search_job, &job, NULL, 0);
    }
}

static void small_profiles(case_state *t)
{
    compare_profiles(t, 1 + rng_size(&t->random, 95), 10 + rng_size(&t->random, 200));
}

static void large_profiles(case_state *t)
{
    static const size_t sizes[] = {288, 769, 97, 384, 385, 3073, 3072, 8193};
    compare_profiles(t, sizes[t->round % COUNT_OF(sizes)], 3);
}

const conformance_case align_cases[] = {
    {"small-searches", small_searches, 90},
    {"wide-searches", wide_searches, 12, CASE_LARGE},
    {"short-pairs", short_pairs, 70},
    {"long-pairs", long_pairs, 9, CASE_LARGE},
    {"pairs-huge-job", huge_pairs, 0, CASE_LARGE},
    {"short-paths", short_pairs, 70, 0, &traced},
    {"long-paths", long_pairs, 9, CASE_LARGE, &traced},
    {"infix-searches", small_searches, 30, 0, &infix},
    {"infix-pairs", short_pairs, 20, 0, &infix},
    {"infix-paths", short_pairs, 24, 0, &traced_infix},
    {"long-infix-paths", long_pairs, 6, CASE_LARGE, &traced_infix},
    {"chosen-hits", chosen_hits, 20},
    {"traced-searches", traced_searches, 10},
    {"uneven-searches", uneven_searches, 6},
    {"rising-searches", rising_searches, 60},
    {"small-profiles", small_profiles, 24},
    {"large-profiles", large_profiles, 8, CASE_LARGE},
    {0},
};
