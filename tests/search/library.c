/* Each kind of search, on a database that has copies of the queries among strangers. */
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "samples.h"

#define GENE_COUNT 3
#define GENE_LENGTH 40 /* codons */
#define TARGET_COUNT 12

static fwy_engine *engine;
static char proteins[GENE_COUNT][GENE_LENGTH];

typedef struct search_sample {
    fwy_sequences *queries;
    fwy_sequences *database;
    char *path;
    size_t planted; /* copies of each query */
} search_sample;

static const char *codon_of(char amino_acid)
{
    static const char codons[] = "AGCT CTGC DGAT EGAA FTTC GGGA HCAT IATC KAAG LCTG MATG NAAC PCCA "
                                 "QCAG RCGT STCT TACC VGTG WTGG YTAC";
    const char *entry = codons;
    while (*entry != amino_acid)
        entry += sizeof "AGCT";
    return entry + 1;
}

static void write_gene(FILE *file, const char *protein, bool as_dna, bool is_reverse)
{
    char strands[2][3 * GENE_LENGTH];
    for (size_t place = 0; place < GENE_LENGTH; place++)
        memcpy(strands[0] + 3 * place, codon_of(protein[place]), 3);
    fwy_reverse_complement(strands[0], sizeof strands[0], strands[1]);
    fwrite(as_dna ? strands[is_reverse] : protein, as_dna ? 3 : 1, GENE_LENGTH, file);
}

/* The first nucleotide target is long enough for several windows, and has many copies. */
static search_sample make_sample(bool has_dna_queries, bool has_dna_targets)
{
    rng random = {7};
    search_sample sample = {0};
    fasta_text text;
    fasta_begin(&text);
    for (size_t gene = 0; gene < GENE_COUNT; gene++) {
        rng_fill(&random, proteins[gene], GENE_LENGTH, USUAL_PROTEIN);
        fprintf(text.file, "\n>q%zu\n", gene);
        write_random(text.file, &random, USUAL_DNA, has_dna_queries ? gene : 0);
        write_gene(text.file, proteins[gene], has_dna_queries, gene % 2);
    }
    sample.queries = fasta_finish(&text);
    free(text.data);

    fasta_begin(&text);
    for (size_t target = 0; target < TARGET_COUNT; target++) {
        fprintf(text.file, "\n>t%zu number %zu\n", target, target);
        const size_t copies = has_dna_targets && target == 0 ? 18 : target % 2;
        sample.planted += copies;
        for (size_t k = 0; k < GENE_COUNT * copies + 1; k++) {
            write_random(text.file, &random, has_dna_targets ? USUAL_DNA : USUAL_PROTEIN,
                         100 + rng_below(&random, 200));
            if (k == GENE_COUNT * copies)
                break;
            char relative[GENE_LENGTH];
            memcpy(relative, proteins[k % GENE_COUNT], GENE_LENGTH);
            rng_fill(&random, relative + GENE_LENGTH / 2, rng_below(&random, 4), USUAL_PROTEIN);
            write_gene(text.file, relative, has_dna_targets, rng_one_in(&random, 2));
        }
    }
    sample.database = fasta_finish(&text);
    sample.path = test_write_file("database.fa", text.data, text.size);
    free(text.data);
    return sample;
}

static void close_sample(const search_sample *sample)
{
    fwy_sequences_close(sample->queries);
    fwy_sequences_close(sample->database);
    free(sample->path);
}

static fwy_buffer *search(const search_sample *sample, fwy_search_options options, bool reads_file)
{
    fwy_buffer *hits;
    assert_ok(fwy_buffer_open(&hits));
    options.struct_size = sizeof options;
    assert_ok(reads_file
                  ? fwy_search_file(engine, sample->queries, sample->path, &options, hits, NULL)
                  : fwy_search(engine, sample->queries, sample->database, &options, hits, NULL));
    return hits;
}

/* A strong hit's row is the file's own letters, or those of a gene that was written there. */
static void check_row(const fwy_search_hit *hit, const char *row, fwy_sequence whole,
                      uint32_t begin, uint32_t end, int32_t frame, bool is_translated)
{
    char *const letters = calloc(end - begin + 1, 1);
    assert_non_null(letters);
    if (frame < 0)
        fwy_reverse_complement(whole.letters + begin, end - begin, letters);
    else
        memcpy(letters, whole.letters + begin, end - begin);
    if (is_translated)
        assert_int_equal(abs(frame), (frame < 0 ? whole.length - end : begin) % 3 + 1);
    assert_int_equal(strlen(row), hit->columns);
    const char *next = letters;
    size_t agreeing = 0;
    for (; *row; row++) {
        if (*row == '-')
            continue;
        agreeing +=
            is_translated ? *row != '*' && memcmp(next, codon_of(*row), 3) == 0 : *next == *row;
        next += is_translated ? 3 : 1;
    }
    assert_int_equal(next - letters, end - begin);
    if (!is_translated)
        assert_int_equal(agreeing, end - begin);
    else if (hit->evalue < 1e-8)
        assert_true(agreeing >= GENE_LENGTH - 1);
    free(letters);
}

static void check_hits(const search_sample *sample, fwy_buffer *hits, bool is_translated)
{
    size_t strong[GENE_COUNT] = {0};
    bool is_seen[GENE_COUNT][TARGET_COUNT] = {0};
    const fwy_search_hit *before = NULL;
    const fwy_search_hit *target_best = NULL;
    FOR_EACH_HIT(hit, hits)
    {
        const fwy_sequence target = fwy_sequences_get(sample->database, hit->target);
        assert_string_equal(fwy_search_hit_text(hit, hit->target_id), target.id);
        assert_string_equal(fwy_search_hit_text(hit, hit->target_description),
                            fwy_sequences_description(sample->database, hit->target));
        check_row(hit, fwy_search_hit_text(hit, hit->query_row),
                  fwy_sequences_get(sample->queries, hit->query), hit->query_begin, hit->query_end,
                  hit->query_frame, is_translated && hit->query_frame);
        check_row(hit, fwy_search_hit_text(hit, hit->target_row), target, hit->target_begin,
                  hit->target_end, hit->target_frame, is_translated && hit->target_frame);
        assert_true(hit->evalue <= 10 && (!before || before->query <= hit->query));
        if (before && is_seen[hit->query][hit->target]) {
            assert_true(before->target == hit->target && before->evalue <= hit->evalue);
        } else {
            assert_true(!before || before->query < hit->query ||
                        target_best->evalue <= hit->evalue);
            target_best = hit;
        }
        is_seen[hit->query][hit->target] = true;
        strong[hit->query] += hit->evalue < 1e-8;
        before = hit;
    }
    for (size_t gene = 0; gene < GENE_COUNT; gene++)
        assert_int_equal(strong[gene], sample->planted);
}

/* The hits of `some` are among those of `all`, in the same order, and none that is left out is
 * better than one that is taken. */
static void check_best(fwy_buffer *some, fwy_buffer *all, size_t top)
{
    size_t counts[GENE_COUNT] = {0};
    double worst_taken[GENE_COUNT] = {0};
    FOR_EACH_HIT(hit, some)
    worst_taken[hit->query] = fmax(worst_taken[hit->query], hit->evalue);
    const fwy_search_hit *next = first_hit(some);
    FOR_EACH_HIT(hit, all)
    {
        if (next < end_of_hits(some) && next->size == hit->size &&
            memcmp(next, hit, hit->size) == 0) {
            next = fwy_search_hit_next(next);
            counts[hit->query]++;
        } else {
            assert_true(hit->evalue >= worst_taken[hit->query]);
        }
    }
    for (size_t gene = 0; gene < GENE_COUNT; gene++)
        assert_int_equal(counts[gene], top);
}

static void check_kind(bool has_dna_queries, bool has_dna_targets)
{
    const search_sample sample = make_sample(has_dna_queries, has_dna_targets);
    fwy_search_summary summary = {sizeof summary};
    fwy_buffer *const all = search(&sample, (fwy_search_options){.summary = &summary}, false);
    assert_int_equal(summary.query_alphabet == FWY_ALPHABET_NUCLEOTIDE, has_dna_queries);
    assert_int_equal(summary.database_alphabet == FWY_ALPHABET_NUCLEOTIDE, has_dna_targets);
    assert_int_equal(summary.target_count, TARGET_COUNT);
    check_hits(&sample, all, has_dna_queries != has_dna_targets);

    fwy_buffer *const streamed = search(&sample, (fwy_search_options){.part_size = 1500}, true);
    assert_buffer_equal(streamed, first_hit(all), fwy_buffer_size(all));
    for (size_t top = 1; top <= 5; top += 4) {
        fwy_buffer *const best =
            search(&sample, (fwy_search_options){.top = top, .part_size = 3000}, true);
        check_best(best, all, top);
        fwy_buffer_close(best);
    }
    fwy_buffer_close(streamed);
    fwy_buffer_close(all);
    close_sample(&sample);
}

static void every_kind_finds_what_was_planted(void **state)
{
    (void)state;
    for (int kind = 0; kind < 4; kind++)
        check_kind(kind & 1, kind & 2);
}

static bool is_cancelled(void *polls)
{
    return ++*(int *)polls > 3;
}

static void a_wait_for_a_pipe_can_be_cancelled(void **state)
{
    (void)state;
    const search_sample sample = make_sample(false, false);
    int ends[2];
    char path[32];
    assert_int_equal(pipe(ends), 0);
    assert_int_equal(write(ends[1], ">t\nMKLV\n", 8), 8);
    snprintf(path, sizeof path, "/dev/fd/%d", ends[0]);
    fwy_buffer *hits;
    assert_ok(fwy_buffer_open(&hits));
    const fwy_call call = {sizeof call, is_cancelled, .context = &(int){0}};
    assert_status(fwy_search_file(engine, sample.queries, path, NULL, hits, &call), FWY_CANCELLED);
    close(ends[0]);
    close(ends[1]);
    fwy_buffer_close(hits);
    close_sample(&sample);
}

static void note_progress(void *context, uint64_t done, uint64_t total)
{
    uint64_t *const last = context;
    assert_true(done >= last[0] && total >= last[1] && done <= total);
    last[0] = done;
    last[1] = total;
}

static void progress_runs_once_over_all_parts(void **state)
{
    (void)state;
    const search_sample sample = make_sample(false, false);
    uint64_t last[2] = {0};
    fwy_buffer *hits;
    assert_ok(fwy_buffer_open(&hits));
    const fwy_call call = {sizeof call, .progress = note_progress, .context = last};
    const fwy_search_options options = {sizeof options, .part_size = 1000};
    assert_ok(fwy_search_file(engine, sample.queries, sample.path, &options, hits, &call));
    assert_true(last[0] > 0 && last[0] == last[1]);
    fwy_buffer_close(hits);
    close_sample(&sample);
}

int main(int argc, char **argv)
{
    test_start(argc, argv);
    engine = test_engine(NULL);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kind_finds_what_was_planted),
        cmocka_unit_test(a_wait_for_a_pipe_can_be_cancelled),
        cmocka_unit_test(progress_runs_once_over_all_parts),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    fwy_engine_close(engine);
    return test_finish(failures);
}
