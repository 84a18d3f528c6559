/* The outside cases: scores from parasail and HMMER, and paths that must rescore to them. */
#include <math.h>
#include <stdlib.h>

#include "support/support.h"

/* Scalar code, and OpenCL on a CPU, would take minutes over the largest rows. */
#define MOST_SLOW_CELLS 500000000
#define MOST_TRACED_CELLS 20000000

typedef struct row {
    fwy_align_options options;
    fwy_matrix *matrix;
    fwy_sequences *queries;
    fwy_profiles *profiles;
    fwy_sequences *targets;
    const char *expected;
} row;

static uint64_t letters_in(const fwy_sequences *sequences)
{
    uint64_t letters = 0;
    for (size_t index = 0; index < fwy_sequences_count(sequences); index++)
        letters += fwy_sequences_get(sequences, index).length;
    return letters;
}

static row row_open(manifest *table)
{
    const char *const mode = manifest_field(table, "mode");
    row self = {{sizeof self.options}, .expected = manifest_path(table, "expected")};
    assert_ok(fwy_sequences_open(manifest_path(table, "targets"), NULL, &self.targets));
    if (strcmp(mode, "viterbi") == 0) {
        assert_ok(fwy_profiles_open(manifest_path(table, "queries"), NULL, &self.profiles));
        return self;
    }
    assert_ok(fwy_sequences_open(manifest_path(table, "queries"), NULL, &self.queries));
    assert_ok(fwy_matrix_open(manifest_path(table, "matrix"), NULL, &self.matrix));
    self.options.mode = strcmp(mode, "local") == 0    ? FWY_ALIGN_LOCAL
                        : strcmp(mode, "global") == 0 ? FWY_ALIGN_GLOBAL
                                                      : FWY_ALIGN_SEMIGLOBAL;
    self.options.matrix = self.matrix;
    self.options.gap_open = (int32_t)strtol(manifest_field(table, "open"), NULL, 10);
    self.options.has_gap_costs = true;
    self.options.gap_extend = (int32_t)strtol(manifest_field(table, "extend"), NULL, 10);
    return self;
}

static int64_t rescore(const row *self, const fwy_alignment *found)
{
    const char *const query = fwy_sequences_get(self->queries, found->hit.query).letters;
    const char *const target = fwy_sequences_get(self->targets, found->hit.target).letters;
    uint32_t i = found->query_begin;
    uint32_t j = found->target_begin;
    int64_t score = 0;
    for (uint32_t index = 0; index < found->cigar_runs; index++) {
        const uint32_t count = fwy_cigar_run_length(fwy_alignment_cigar(found)[index]);
        const char kind = fwy_cigar_run_letter(fwy_alignment_cigar(found)[index]);
        if (kind == 'I' || kind == 'D') {
            score -= self->options.gap_open + (int64_t)(count - 1) * self->options.gap_extend;
            *(kind == 'I' ? &i : &j) += count;
        }
        for (uint32_t k = 0; (kind == '=' || kind == 'X') && k < count; k++, i++, j++) {
            assert_true(kind == '=' || query[i] != target[j]);
            score += fwy_matrix_score(self->matrix, query[i], target[j]);
        }
    }
    assert_int_equal(i, found->query_end);
    assert_int_equal(j, found->target_end);
    return score;
}

/* Takes the field off *line. */
static void expect_field(char **line, const char *wanted)
{
    assert_string_equal(strsep(line, "\t"), wanted);
}

static void check_row(fwy_engine *engine, const row *self)
{
    fwy_buffer *output;
    const void *next;
    assert_ok(fwy_buffer_open(&output));
    assert_ok(self->profiles
                  ? fwy_align_profiles(engine, self->profiles, self->targets, NULL, output, NULL)
                  : fwy_align(engine, self->queries, self->targets, &self->options, output, NULL));
    assert_ok(fwy_buffer_view(output, &next, NULL));
    const void *const end = (const char *)next + fwy_buffer_size(output);
    size_t size;
    char *const text = test_read_file(self->expected, &size);
    for (char *rest = text; rest && *rest;) {
        char *line = strsep(&rest, "\n");
        assert_true(next < end);
        const fwy_hit *const hit = next;
        expect_field(&line, self->profiles ? fwy_profiles_get(self->profiles, hit->query).name
                                           : fwy_sequences_get(self->queries, hit->query).id);
        expect_field(&line, fwy_sequences_get(self->targets, hit->target).id);
        const double wanted = strtod(line, NULL);
        const double found = self->profiles ? (double)hit->bits : hit->score;
        if (found != wanted && !(fabs(found - wanted) <= 0.01))
            fail_msg("%s: query %u, target %u: %f, not %f", self->expected, hit->query, hit->target,
                     found, wanted);
        if (self->options.traceback)
            assert_int_equal(rescore(self, next), hit->score);
        next = self->options.traceback ? (const void *)fwy_alignment_next(next) : hit + 1;
    }
    assert_ptr_equal(next, end);
    free(text);
    fwy_buffer_close(output);
}

static bool takes_large_rows(fwy_engine *engine)
{
    fwy_backend_info info = {sizeof info};
    assert_ok(fwy_engine_backend_info(engine, 0, true, &info));
    const char *const sanitizers = getenv("FALLWAY_SANITIZE");
    return strcmp(info.name, "reference") != 0 && !strstr(info.device, "pthread") &&
           !(sanitizers && *sanitizers);
}

static void every_row(void **state)
{
    (void)state;
    manifest *const table = manifest_open("align");
    fwy_engine *const engine = test_engine(NULL);
    const bool takes_all = takes_large_rows(engine);
    unsigned checked = 0;
    unsigned rows = 0;
    for (; manifest_next(table); rows++) {
        row self = row_open(table);
        const uint64_t cells =
            letters_in(self.targets) *
            (self.profiles ? fwy_profiles_get(self.profiles, 0).length : letters_in(self.queries));
        if (takes_all || cells <= MOST_SLOW_CELLS) {
            check_row(engine, &self);
            checked++;
            self.options.traceback =
                self.queries &&
                cells <= (takes_all ? 3 * (uint64_t)MOST_SLOW_CELLS : MOST_TRACED_CELLS);
            if (self.options.traceback)
                check_row(engine, &self);
        }
        fwy_matrix_close(self.matrix);
        fwy_sequences_close(self.queries);
        fwy_profiles_close(self.profiles);
        fwy_sequences_close(self.targets);
    }
    print_message("checked %u of %u rows\n", checked, rows);
    assert_true(checked > 0);
    fwy_engine_close(engine);
    manifest_close(table);
}

int main(int argc, char **argv)
{
    test_start(argc, argv);
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_row)};
    return test_finish(cmocka_run_group_tests(tests, NULL, NULL));
}
