#include <stdlib.h>

#include "faults/scenario_parts.h"

static fwy_sequences *database;
static char *database_path;

static fwy_sequences *make_targets(void)
{
    enum {
        COUNT = 80,
        RECORD_SIZE = 48
    };
    static char fasta[COUNT][RECORD_SIZE];
    rng random = {SEED};
    for (size_t i = 0; i < COUNT; i++) {
        rng_fill(&random, fasta[i], RECORD_SIZE, "ARNDCQEGHILKMFPSTWYV");
        memcpy(fasta[i], ">t\n", 3);
        fasta[i][RECORD_SIZE - 1] = '\n';
    }
    database_path = test_write_file("database.fa", fasta, 40 * sizeof *fasta);
    fwy_sequences *targets;
    assert_ok(fwy_sequences_open_memory(fasta, sizeof fasta, NULL, &targets));
    return targets;
}

static fwy_status search(fwy_engine *engine, const fwy_align_options *options, fwy_buffer *answer,
                         const fwy_call *call)
{
    static const char fasta[] = ">q\nMKWCHY\n";
    fwy_sequences *queries;
    fwy_status status = fwy_sequences_open_memory(fasta, sizeof fasta - 1, NULL, &queries);
    THEN(status, fwy_align(engine, queries, database, options, answer, call));
    fwy_sequences_close(queries);
    return status;
}

static fwy_status align_all(fwy_engine *engine, fwy_buffer *answer, const fwy_call *call)
{
    return search(engine, NULL, answer, call);
}

static fwy_status align_top(fwy_engine *engine, fwy_buffer *answer, const fwy_call *call)
{
    const fwy_align_options options = {sizeof options, .traceback = true, .top = 5};
    return search(engine, &options, answer, call);
}

static fwy_status align_sites(fwy_engine *engine, fwy_buffer *answer, const fwy_call *call)
{
    const fwy_align_options options = {sizeof options, FWY_ALIGN_INFIX, .min_score = 12,
                                       .flags = FWY_ALIGN_ALL_SITES};
    return search(engine, &options, answer, call);
}

static fwy_status search_translated(fwy_engine *engine, fwy_buffer *answer, const fwy_call *call)
{
    static const char fasta[] = ">q\nTGGTGCCAT\n";
    const fwy_search_options options = {sizeof options, .evalue = 1e9, .top = 3,
                                        .query_alphabet = FWY_ALPHABET_NUCLEOTIDE,
                                        .part_size = 2 * KIB};
    fwy_sequences *queries;
    fwy_status status = fwy_sequences_open_memory(fasta, sizeof fasta - 1, NULL, &queries);
    THEN(status, fwy_search_file(engine, queries, database_path, &options, answer, call));
    fwy_sequences_close(queries);
    return status;
}

static fwy_status align_pairs(fwy_engine *engine, fwy_buffer *answer, const fwy_call *call)
{
    enum {
        PAIRS = 20,
        QUERY_SIZE = 2,
        PAIR_SIZE = 200
    };
    uint64_t starts[2 * PAIRS + 1];
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        starts[i] = i / 2 * PAIR_SIZE + i % 2 * QUERY_SIZE;
    const fwy_align_options options = {sizeof options, .mode = FWY_ALIGN_GLOBAL};
    return fwy_align_pairs(engine, scenario_text(), starts, PAIRS, &options, answer, call);
}

static fwy_status align_profiles(fwy_engine *engine, fwy_buffer *answer, const fwy_call *call)
{
#define EVEN_FIVE " 2.99573 2.99573 2.99573 2.99573 2.99573"
#define EVEN_EMISSIONS EVEN_FIVE EVEN_FIVE EVEN_FIVE EVEN_FIVE "\n"
    static const char hmm[] =
        "HMMER3/f\nNAME p\nLENG 1\nALPH amino\n"
        "HMM A C D E F G H I K L M N P Q R S T V W Y\n"
        "m->m m->i m->d i->m i->i d->m d->d\n" EVEN_EMISSIONS
        "0.10536 2.99573 2.99573 0.69315 0.69315 0.00000 *\n"
        "1 2.30259 * 2.99573 2.99573 2.99573" EVEN_FIVE EVEN_FIVE EVEN_FIVE "\n" EVEN_EMISSIONS
        "0.05129 2.99573 * 0.69315 0.69315 0.00000 *\n//\n";
    fwy_profiles *profiles;
    fwy_status status = fwy_profiles_open_memory(hmm, sizeof hmm - 1, NULL, &profiles);
    THEN(status, fwy_align_profiles(engine, profiles, database, NULL, answer, call));
    fwy_profiles_close(profiles);
    return status;
}

static void start(fwy_engine *reference)
{
    (void)reference;
    database = make_targets();
}

static void finish(void)
{
    fwy_sequences_close(database);
    free(database_path);
}

static const scenario list[] = {
    {"align", align_all},          {"align-top", align_top},     {"align-sites", align_sites},
    {"search", search_translated}, {"align-pairs", align_pairs}, {"align-profiles", align_profiles},
};
const scenario_group align_scenarios = {list, COUNT_OF(list), start, finish};
