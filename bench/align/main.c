/* Times align beside its peers, in billions of matrix cells a second. */
#include <math.h>
#include <stdlib.h>

#include "peers.h"

#define TOP 10
#define READ_LENGTH 150

static struct {
    const char *queries;
    const char *database;
    const char *profile;
    const char *cudasw;
    const char *swipe;
    const char *hmmer;
    uint64_t gpu_copies;
    uint64_t cpu_copies;
    uint64_t pairs;
    uint64_t long_pair;
} arguments = {.gpu_copies = 160, .cpu_copies = 1, .pairs = 10000000, .long_pair = 100000};

static fwy_sequences *query_sample;
static fwy_sequences *target_sample;
static fwy_matrix *blosum62;

/* One call of the library: on `pairs`, or else a search with `profiles` or `queries`. */
typedef struct job {
    fwy_align_options options;
    const collection *queries;
    const fwy_profiles *profiles;
    const collection *targets;
    const pair_set *pairs;
    double cells;
    fwy_engine *engine;
    fwy_buffer *output;
} job;

static fwy_status run_job(void *context)
{
    const job *const self = context;
    if (self->pairs)
        return fwy_align_pairs(self->engine, fwy_from_buffer(self->pairs->buffer),
                               self->pairs->starts, self->pairs->count, &self->options,
                               self->output, NULL);
    if (self->profiles)
        return fwy_align_profiles(self->engine, self->profiles, self->targets->set, &self->options,
                                  self->output, NULL);
    return fwy_align(self->engine, self->queries->set, self->targets->set, &self->options,
                     self->output, NULL);
}

static job search_job(const collection *queries, const collection *targets, size_t top)
{
    return (job){{sizeof(fwy_align_options), .matrix = blosum62, .top = top},
                 queries,
                 .targets = targets,
                 .cells = (double)queries->letters * (double)targets->letters};
}

static job profile_job(const fwy_profiles *profiles, const collection *targets, size_t top)
{
    return (job){{sizeof(fwy_align_options), .top = top},
                 .profiles = profiles,
                 .targets = targets,
                 .cells = (double)fwy_profiles_get(profiles, 0).length * (double)targets->letters};
}

/* Leaves the result in the job's output, for the caller to close. No time if it did not run. */
static bench_timing run_on(job *self, const char *backend, bool one_thread, bool is_timed)
{
    bench_timing timing = {0};
    self->engine = bench_engine(backend, one_thread ? SETTINGS("fallway.threads=1") : NULL);
    bench_require(fwy_buffer_open(&self->output));
    if (self->engine && is_timed)
        timing = bench_time(run_job, self);
    else if (self->engine)
        bench_require(run_job(self));
    fwy_engine_close(self->engine);
    return timing;
}

static const void *result_of(const job *self)
{
    const void *data;
    bench_require(fwy_buffer_view(self->output, &data, NULL));
    return data;
}

static bool is_chosen(const char *backend)
{
    for (size_t index = 0; bench_backend(index); index++)
        if (strcmp(bench_backend(index), backend) == 0)
            return true;
    return false;
}

static void print_row(bench_row row, const job *timed)
{
    row.work = timed->cells / 1e9;
    row.unit = "GCUPS";
    if (row.peer_timing.median == 0) {
        row.peer = NULL;
        row.target_ratio = 0;
    }
    if (row.timing.median > 0)
        bench_print(&row);
}

/* The job's result must begin with what `backend` gives for `part`. */
static void check_on(const char *backend, const job *whole, job part, const char *name)
{
    run_on(&part, backend, false, false);
    const size_t size = fwy_buffer_size(part.output);
    bench_check(size > 0 && size <= fwy_buffer_size(whole->output) &&
                    memcmp(result_of(whole), result_of(&part), size) == 0,
                name);
    fwy_buffer_close(part.output);
}

/* ---- One CPU thread ------------------------------------------------------------------------- */

static void compare_scores(const job *ours, const int32_t *theirs, size_t count, const char *name)
{
    const fwy_hit *hit = result_of(ours);
    size_t different = 0;
    for (size_t index = 0; index < count; index++) {
        different += hit->score != theirs[index];
        hit = ours->options.traceback ? &fwy_alignment_next((const fwy_alignment *)hit)->hit
                                      : hit + 1;
    }
    if (different > 0)
        bench_note("%s: the peer differs on %zu of %zu scores", name, different, count);
    /* The striped peers' lazy loops are wrong on rare pairs. */
    bench_check(different <= count / 100, name);
}

static void cpu_scores(const char *name, fwy_align_mode mode, const collection *queries,
                       const collection *targets, double target_ratio)
{
    if (!bench_wants(name))
        return;
    const size_t count = queries->count * targets->count;
    const peer_search search = {queries, targets, blosum62, mode,
                                bench_allocate(count * sizeof(int32_t))};
    bench_row row = {name, "cpu-avx2", .peer = "parasail", .peer_timing = time_parasail(&search),
                     .target_ratio = target_ratio};
    job ours = search_job(queries, targets, 0);
    ours.options.mode = mode;
    row.timing = run_on(&ours, "cpu-avx2", true, true);
    if (row.timing.median > 0 && row.peer_timing.median > 0)
        compare_scores(&ours, search.scores, count, name);
    print_row(row, &ours);
    if (mode == FWY_ALIGN_LOCAL && arguments.swipe) {
        row.peer = "SWIPE";
        row.peer_timing = time_swipe(arguments.swipe, queries, targets);
        print_row(row, &ours);
    }
    fwy_buffer_close(ours.output);
    free(search.scores);
}

static void cpu_scores_by_length(const collection *targets)
{
    const size_t count = fwy_sequences_count(query_sample);
    for (size_t index = 0; index < count; index++) {
        collection query = select_from(query_sample, index, count);
        char name[64];
        snprintf(name, sizeof name, "length-%zu", (size_t)query.letters);
        cpu_scores(name, FWY_ALIGN_LOCAL, &query, targets, 1);
        collection_free(&query);
    }
}

static void cpu_cigars(const collection *queries, const collection *targets)
{
    pair_set pairs = make_all_pairs(queries, targets);
    const peer_search search = {queries, targets, blosum62, FWY_ALIGN_LOCAL,
                                bench_allocate(pairs.count * sizeof(int32_t))};
    bench_row row = {"traceback", "cpu-avx2", .peer = "SSW", .peer_timing = time_ssw(&search),
                     .target_ratio = 1.5};
    job ours = search_job(queries, targets, 0);
    ours.pairs = &pairs;
    ours.options.traceback = true;
    row.timing = run_on(&ours, "cpu-avx2", true, true);
    if (row.timing.median > 0 && row.peer_timing.median > 0)
        compare_scores(&ours, search.scores, pairs.count, row.name);
    pair_set first = pairs;
    first.count = min_u64(pairs.count, 2 * targets->count);
    if (row.timing.median > 0)
        check_on("reference", &ours, (job){ours.options, .pairs = &first}, row.name);
    print_row(row, &ours);
    fwy_buffer_close(ours.output);
    free(search.scores);
    pair_set_free(&pairs);
}

static void cpu_viterbi(const fwy_profiles *profiles, const collection *targets)
{
    float *const bits = bench_allocate(targets->count * sizeof *bits);
    bench_row row = {"viterbi", "cpu-avx2", .peer = "HMMER",
                     .peer_timing = time_hmmer(arguments.hmmer, arguments.profile, targets, bits),
                     .target_ratio = 8};
    job ours = profile_job(profiles, targets, 0);
    row.timing = run_on(&ours, "cpu-avx2", true, true);
    const fwy_hit *const hits = result_of(&ours);
    bool is_close = true;
    for (size_t t = 0; row.timing.median > 0 && row.peer_timing.median > 0 && t < targets->count;
         t++)
        is_close = is_close && fabsf(hits[t].bits - bits[t]) <= 0.01f;
    bench_check(is_close, row.name);
    print_row(row, &ours);
    fwy_buffer_close(ours.output);
    free(bits);
}

/* Against another way of running the same job. */
static void cpu_against(bench_row row, job ours, bool one_thread, const char *other_backend)
{
    job other = ours;
    row.peer_timing = run_on(&other, other_backend, true, true);
    row.timing = run_on(&ours, "cpu-avx2", one_thread, true);
    if (row.timing.median > 0 && row.peer_timing.median > 0)
        bench_check_buffer(ours.output, result_of(&other), fwy_buffer_size(other.output), row.name);
    print_row(row, &ours);
    fwy_buffer_close(ours.output);
    fwy_buffer_close(other.output);
}

static void cpu_rows(const collection *queries, const fwy_profiles *profiles)
{
    collection targets = make_database(target_sample, arguments.cpu_copies);
    collection few_queries = select_from(query_sample, 0, 4);
    collection few_targets = select_from(target_sample, 0, 8);
    collection one_query = select_from(query_sample, queries->count / 4, queries->count);
    cpu_scores("local", FWY_ALIGN_LOCAL, queries, &targets, 2.5);
    cpu_scores_by_length(&targets);
    cpu_scores("global", FWY_ALIGN_GLOBAL, &few_queries, &targets, 2);
    if (bench_wants("traceback"))
        cpu_cigars(&few_queries, &few_targets);
    if (profiles && bench_wants("viterbi"))
        cpu_viterbi(profiles, &targets);
    if (bench_wants("scalar"))
        cpu_against((bench_row){"scalar", "cpu-avx2", .peer = "reference", .target_ratio = 20},
                    search_job(&one_query, &targets, TOP), true, "reference");
    if (bench_wants("threads"))
        cpu_against((bench_row){"threads", "cpu-avx2", .peer = "one thread"},
                    search_job(queries, &targets, TOP), false, "cpu-avx2");
    collection_free(&targets);
    collection_free(&few_queries);
    collection_free(&few_targets);
    collection_free(&one_query);
}

/* ---- GPUs, and all CPU threads -------------------------------------------------------------- */

/* Times the job, and checks it against `part` of it. */
static bench_timing checked_row(bench_row row, job *whole, job part)
{
    if (!is_chosen(row.backend))
        return (bench_timing){0};
    row.timing = run_on(whole, row.backend, false, true);
    if (row.timing.median > 0)
        check_on("cpu-avx2", whole, part, row.name);
    print_row(row, whole);
    return row.timing;
}

static bench_timing gpu_row(bench_row row, job whole, job part)
{
    const bench_timing timing = checked_row(row, &whole, part);
    fwy_buffer_close(whole.output);
    return timing;
}

static void gpu_search(const collection *queries, const collection *targets)
{
    collection first = select_from(query_sample, 0, queries->count);
    int32_t *const best = bench_allocate(queries->count * sizeof *best);
    const job part = search_job(&first, targets, TOP);
    bench_row row = {"database", "cuda", .peer = "CUDASW++", .target_ratio = 1.1};
    if (is_chosen("cuda"))
        row.peer_timing = time_cudasw(arguments.cudasw, queries, targets, best);
    job whole = search_job(queries, targets, TOP);
    const bench_timing cuda = checked_row(row, &whole, part);
    for (size_t query = 0; cuda.median > 0 && row.peer_timing.median > 0 && query < queries->count;
         query++)
        bench_check(((const fwy_hit *)result_of(&whole))[query * TOP].score == best[query],
                    "the best score beside CUDASW++'s");
    fwy_buffer_close(whole.output);
    gpu_row((bench_row){"database", "opencl", .peer = "cuda", .peer_timing = cuda,
                        .target_ratio = 0.55},
            search_job(queries, targets, TOP), part);
    collection_free(&first);
    free(best);
}

static void database_rows(const collection *queries, const fwy_profiles *profiles)
{
    const bool wants_viterbi = profiles && bench_wants("profile");
    if (!(is_chosen("cuda") || is_chosen("opencl")) || !(bench_wants("database") || wants_viterbi))
        return;
    collection targets = make_database(target_sample, arguments.gpu_copies);
    if (bench_wants("database"))
        gpu_search(queries, &targets);
    if (wants_viterbi) {
        /* Every copy of the sample begins the same, whatever their number. */
        collection first = make_database(target_sample, 1);
        const job whole = profile_job(profiles, &targets, 0);
        gpu_row((bench_row){"profile", "cuda", .target = 400}, whole,
                profile_job(profiles, &first, 0));
        gpu_row((bench_row){"profile", "opencl"}, whole, profile_job(profiles, &first, 0));
        collection_free(&first);
    }
    collection_free(&targets);
}

static void print_cpu_pairs(const char *name, job pairs)
{
    const bench_row row = {name, "cpu-avx2", .timing = run_on(&pairs, "cpu-avx2", false, true)};
    print_row(row, &pairs);
    fwy_buffer_close(pairs.output);
}

static void pair_rows(const char *scores_name, const char *cigars_name, size_t count, size_t length,
                      const double cuda_targets[2])
{
    enum {
        CHECKED_PAIRS = 200000
    };
    if (!bench_wants(scores_name) && !bench_wants(cigars_name))
        return;
    fwy_matrix *matrix;
    bench_require(fwy_matrix_open("NUC.4.4", NULL, &matrix));
    pair_set pairs = make_dna_pairs(count, length);
    pair_set first = pairs;
    first.count = min_u64(count, CHECKED_PAIRS);
    for (int traceback = 0; traceback < 2; traceback++) {
        const char *const name = traceback ? cigars_name : scores_name;
        if (!bench_wants(name))
            continue;
        const job whole = {{sizeof whole.options, .matrix = matrix, .traceback = traceback},
                           .pairs = &pairs,
                           .cells = (double)count * (double)length * (double)length};
        job part = whole;
        part.pairs = &first;
        part.cells *= (double)first.count / (double)count;
        gpu_row((bench_row){name, "cuda", .target = cuda_targets[traceback]}, whole, part);
        gpu_row((bench_row){name, "opencl"}, whole, part);
        if (is_chosen("cpu-avx2"))
            print_cpu_pairs(name, part);
    }
    pair_set_free(&pairs);
    fwy_matrix_close(matrix);
}

int main(int argc, char **argv)
{
    bench_start(
        argc, argv, "times align beside parasail, SWIPE, SSW, HMMER and CUDASW++",
        (const option_spec[]){
            {"queries", "FASTA", "protein queries; without them, only DNA pairs are timed",
             .text = &arguments.queries},
            {"database", "FASTA", "the sample that databases are made from",
             .text = &arguments.database},
            {"profile", "HMM", "one protein profile", .text = &arguments.profile},
            {"cudasw", "FOLDER", "holds CUDASW++ 4's makedb and align", .text = &arguments.cudasw},
            {"swipe", "FOLDER", "holds swipe and makeblastdb", .text = &arguments.swipe},
            {"hmmer", "LIBRARY", "HMMER 3.4 as a shared library", .text = &arguments.hmmer},
            {"gpu-copies", "N", "copies of the sample for a GPU", .number = &arguments.gpu_copies,
             .least = 1},
            {"cpu-copies", "N", "copies of the sample for the CPU", .number = &arguments.cpu_copies,
             .least = 1},
            {"pairs", "N", "pairs of reads", .number = &arguments.pairs, .least = 1},
            {"long-pair", "N", "letters in each of the long pair", .number = &arguments.long_pair,
             .least = 1},
            {0},
        });
    if (arguments.queries && arguments.database) {
        fwy_profiles *profiles = NULL;
        bench_require(fwy_matrix_open("BLOSUM62", NULL, &blosum62));
        bench_require(fwy_sequences_open(arguments.queries, NULL, &query_sample));
        bench_require(fwy_sequences_open(arguments.database, NULL, &target_sample));
        if (arguments.profile)
            bench_require(fwy_profiles_open(arguments.profile, NULL, &profiles));
        collection queries = select_from(query_sample, 0, 1);
        database_rows(&queries, profiles);
        if (is_chosen("cpu-avx2"))
            cpu_rows(&queries, profiles);
        collection_free(&queries);
        fwy_profiles_close(profiles);
        fwy_sequences_close(query_sample);
        fwy_sequences_close(target_sample);
        fwy_matrix_close(blosum62);
    } else {
        bench_note("no --queries and --database: the protein rows are left out");
    }
    pair_rows("reads-score", "reads-cigar", arguments.pairs, READ_LENGTH,
              (const double[]){1000, 150});
    pair_rows("long-score", "long-cigar", 1, arguments.long_pair, (const double[]){0, 0});
    return bench_finish();
}
