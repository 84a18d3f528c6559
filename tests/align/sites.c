/* Windows must change nothing: their results are compared with whole targets aligned as pairs. */
#include <stdio.h>
#include <stdlib.h>

#include "support/support.h"

#define MOST_LETTERS 70000

static fwy_engine *engine;

typedef struct site_sample {
    fwy_matrix *matrix;
    fwy_align_options options;
    char query[32];
    char target[MOST_LETTERS];
    uint32_t length;
} site_sample;

/* Damaged copies of the query at random gaps, which often touch, and lie across windows' ends. */
static void make_sample(site_sample *self, rng *random, uint32_t length, uint32_t longest_gap)
{
    const char *const alphabet = rng_one_in(random, 3) ? "AC" : "ACGT";
    const size_t query_length = 8 + rng_below(random, 16);
    memset(self->query, 0, sizeof self->query);
    rng_fill(random, self->query, query_length, alphabet);
    self->length = length;
    rng_fill(random, self->target, length, alphabet);
    for (size_t at = rng_size(random, longest_gap); at + 2 * query_length < length;
         at += rng_size(random, longest_gap)) {
        for (size_t k = 0; k < query_length; k++) {
            at += rng_one_in(random, 30);
            self->target[at] = self->query[k];
            at += !rng_one_in(random, 30);
        }
    }
    assert_ok(fwy_matrix_open_uniform(2, -3, true, &self->matrix));
    self->options = (fwy_align_options){sizeof self->options,
                                        rng_one_in(random, 2) ? FWY_ALIGN_INFIX : FWY_ALIGN_LOCAL,
                                        self->matrix,
                                        2 + (int32_t)rng_below(random, 3),
                                        1,
                                        .traceback = true};
}

static void describe(FILE *file, const fwy_alignment *found, uint32_t shift)
{
    fprintf(file, "%d at %u-%u ", found->hit.score, found->target_begin + shift,
            found->target_end + shift);
    for (uint32_t k = 0; k < found->cigar_runs; k++)
        fprintf(file, "%u%c", fwy_cigar_run_length(fwy_alignment_cigar(found)[k]),
                fwy_cigar_run_letter(fwy_alignment_cigar(found)[k]));
    fputc('\n', file);
}

/* The best alignment in a range, and if there is a least score, the sites on each side of it. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static void describe_by_pairs(FILE *file, const site_sample *sample, uint32_t begin, uint32_t end,
                              int32_t least)
{
    const uint64_t starts[] = {0, strlen(sample->query), strlen(sample->query) + end - begin};
    fwy_buffer *buffer;
    void *letters;
    const void *result;
    assert_ok(fwy_buffer_open(&buffer));
    assert_ok(fwy_buffer_resize(buffer, starts[2], &letters));
    memcpy(letters, sample->query, starts[1]);
    memcpy((char *)letters + starts[1], sample->target + begin, end - begin);
    assert_ok(fwy_align_pairs(engine, fwy_from_buffer(buffer), starts, 1, &sample->options, buffer,
                              NULL));
    assert_ok(fwy_buffer_view(buffer, &result, NULL));
    const fwy_alignment *const best = result;
    if (least == 0) {
        describe(file, best, begin);
    } else if (best->hit.score >= least) {
        describe_by_pairs(file, sample, begin, begin + best->target_begin, least);
        describe(file, best, begin);
        describe_by_pairs(file, sample, begin + best->target_end, end, least);
    }
    fwy_buffer_close(buffer);
}

static fwy_sequences *open_one(const char *letters, size_t length)
{
    char *text;
    const int size = asprintf(&text, ">\n%.*s", (int)length, letters);
    assert_true(size > 0);
    fwy_sequences *sequences;
    assert_ok(fwy_sequences_open_memory(text, (size_t)size, NULL, &sequences));
    free(text);
    return sequences;
}

static void describe_by_windows(FILE *file, const site_sample *sample, int32_t least)
{
    fwy_sequences *const query = open_one(sample->query, strlen(sample->query));
    fwy_sequences *const target = open_one(sample->target, sample->length);
    fwy_align_options options = sample->options;
    options.min_score = least;
    options.flags = least > 0 ? FWY_ALIGN_ALL_SITES : 0;
    fwy_buffer *buffer;
    const void *result;
    assert_ok(fwy_buffer_open(&buffer));
    assert_ok(fwy_align(engine, query, target, &options, buffer, NULL));
    assert_ok(fwy_buffer_view(buffer, &result, NULL));
    for (const fwy_alignment *each = result;
         (const char *)each < (const char *)result + fwy_buffer_size(buffer);
         each = fwy_alignment_next(each))
        describe(file, each, 0);
    fwy_buffer_close(buffer);
    fwy_sequences_close(query);
    fwy_sequences_close(target);
}

static void compare(const site_sample *sample, int32_t least)
{
    char *texts[2];
    size_t sizes[2];
    FILE *const files[] = {open_memstream(&texts[0], &sizes[0]),
                           open_memstream(&texts[1], &sizes[1])};
    describe_by_windows(files[0], sample, least);
    describe_by_pairs(files[1], sample, 0, sample->length, least);
    assert_int_equal(fclose(files[0]) | fclose(files[1]), 0);
    assert_true(sizes[1] > 0);
    assert_string_equal(texts[0], texts[1]);
    free(texts[0]);
    free(texts[1]);
    fwy_matrix_close(sample->matrix);
}

/* Each pair is a job of its own, which is slow on a GPU's stand-in. */
static int rounds(int on_a_cpu)
{
    return strcmp(test_backend(), "cpu-avx2") == 0 ? on_a_cpu : 2;
}

static void sites_are_taken_best_first(void **state)
{
    (void)state;
    static site_sample sample;
    rng random = {1};
    for (int round = 0; round < rounds(100); round++) {
        make_sample(&sample, &random, 2200, round < 2 ? 600 : 60);
        compare(&sample, 2 * (int32_t)strlen(sample.query) -
                             (int32_t)rng_below(&random, round < 2 ? 4 : 10) - 2);
    }
}

static void a_long_target_gives_its_best(void **state)
{
    (void)state;
    static site_sample sample;
    rng random = {2};
    for (int round = 0; round < rounds(60); round++) {
        make_sample(&sample, &random, MOST_LETTERS, MOST_LETTERS);
        /* A copy with a gap, which ends the first window or begins the second, or nearly. */
        const size_t length = strlen(sample.query);
        const size_t gap = rng_below(&random, 3);
        char *const copy = sample.target + 940 + rng_below(&random, 100);
        for (size_t k = 0; k < length; k++)
            copy[k < length / 2 ? k : k + gap] = sample.query[k];
        compare(&sample, 0);
    }
}

int main(int argc, char **argv)
{
    test_start(argc, argv);
    engine = test_engine(NULL);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sites_are_taken_best_first),
        cmocka_unit_test(a_long_target_gives_its_best),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    fwy_engine_close(engine);
    return test_finish(failures);
}
