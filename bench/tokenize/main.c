/* Times tokenize on real vocabularies. A backend that learns words is only ever timed on text that
 * it has not seen: the vocabulary is opened afresh before each run. */
#include <limits.h>
#include <stdlib.h>
#include <zlib.h>

#include "peer.h"
#include "support/characters.h"

#define GPU_TEXT_SIZE 512000000
#define ONE_THREAD_TEXT_SIZE 20000000
#define SLOW_PEER_TEXT_SIZE 4000000
#define RUN_SIZE 1000000
#define LONG_RUN_SIZE 100000000
#define NAME_SIZE 64

typedef struct model {
    const char *name;
    const char *file;
    const char *encoding;
    double resident_target; /* on cuda, in GB/s */
    double host_target;
    const char *peer; /* on one thread; NULL for the reference's plain trie walk */
    double peer_target;
    bool is_published; /* it is under --models */
} model;

static const model models[] = {
    {"crayon", "crayon_trained.dat.gz", NULL, 40, 15, NULL, 2.5},
    {"rwkv", "rwkv_vocab_v20230424.txt.gz", NULL, 40, 15, NULL, 2.5},
    {"bert", "bert-base-uncased.tokenizer.json.gz", NULL, 20, 0, "tokenizers", 75},
    {"cl100k", "cl100k_base.tiktoken.gz", "cl100k", 12, 6, "gigatoken", 1.2},
    {"o200k", "o200k_base.tiktoken.gz", "o200k", 0, 0, "gigatoken", 0},
    {"neox", "gpt-neox-20b.tokenizer.json.gz", NULL, 0, 0, "tokenizers", 0},
    {"gpt2", "gpt2.tokenizer.json.gz", NULL, 0, 0, "tokenizers", 0},
    {"xlm-r", "xlm-r-json/tokenizer.json", NULL, 8, 0, "tokenizers", 0, true},
    {"t5", "t5-json/tokenizer.json", NULL, 8, 0, "tokenizers", 0, true},
    {"mistral", "mistral-v3/mistral_instruct_tokenizer_240323.model.v3", NULL, 8, 0, NULL, 0, true},
};

static struct {
    const char *vocabs;
    const char *models;
    const char *python;
    const char *script;
} arguments = {.script = PEERS_SCRIPT};

typedef struct job {
    const model *model;
    char path[PATH_MAX];
    fwy_engine *engine;
    fwy_vocab *vocab;
    fwy_input text;
    fwy_buffer *ids;
    const uint64_t *offsets; /* for a batch */
    uint64_t *id_offsets;
    size_t documents;
} job;

static fwy_status open_vocab(void *context)
{
    job *const self = context;
    const fwy_vocab_options options = {sizeof options, self->model->encoding};
    return fwy_vocab_open(self->path, &options, &self->vocab);
}

static fwy_status close_vocab(void *context)
{
    job *const self = context;
    fwy_vocab_close(self->vocab);
    self->vocab = NULL;
    return FWY_OK;
}

/* One short call has the backend build its tables, as the peer has by then. */
static fwy_status forget_words(void *context)
{
    job *const self = context;
    close_vocab(self);
    bench_require(open_vocab(self));
    uint64_t count;
    return fwy_tokenize_count(self->engine, self->vocab, fwy_from_memory("warm up", 7), NULL,
                              &count, NULL);
}

static fwy_status tokenize(void *context)
{
    const job *const self = context;
    if (self->offsets)
        return fwy_tokenize_batch(self->engine, self->vocab, self->text, self->offsets,
                                  self->documents, NULL, self->ids, self->id_offsets, NULL);
    return fwy_tokenize(self->engine, self->vocab, self->text, NULL, self->ids, NULL);
}

static bool is_gpu(const char *backend)
{
    return strcmp(backend, "cuda") == 0 || strcmp(backend, "opencl") == 0;
}

/* ---- Checking ------------------------------------------------------------------------------- */

#define CRC_PARTS 16

typedef struct checksum {
    const uint8_t *data;
    size_t size;
    uLong parts[CRC_PARTS];
} checksum;

static size_t part_start(const checksum *self, size_t index)
{
    return self->size * index / CRC_PARTS;
}

static void sum_part(void *context, size_t index)
{
    checksum *const self = context;
    const size_t start = part_start(self, index);
    self->parts[index] = crc32_z(0, self->data + start, part_start(self, index + 1) - start);
}

static uint32_t crc_of(fwy_buffer *ids)
{
    const void *data;
    bench_require(fwy_buffer_view(ids, &data, NULL));
    checksum self = {data, fwy_buffer_size(ids)};
    bench_parallel_for(CRC_PARTS, sum_part, &self);
    uLong crc = 0;
    for (size_t i = 0; i < CRC_PARTS; i++)
        crc = crc32_combine(crc, self.parts[i],
                            (z_off_t)(part_start(&self, i + 1) - part_start(&self, i)));
    return (uint32_t)crc;
}

/* ---- Rows ----------------------------------------------------------------------------------- */

typedef struct workload {
    const char *name;
    fwy_input (*make_text)(void);
    bool is_resident;
    bool has_one_thread;
    bool is_batch;
    bool has_peer;
} workload;

/* Kept from row to row. */
static fwy_engine *engine_for(const char *backend, bool has_one_thread)
{
    static struct {
        const char *backend;
        fwy_engine *engine;
    } engines[2][8];
    size_t i = 0;
    while (engines[has_one_thread][i].backend && i + 1 < COUNT_OF(engines[0]) &&
           strcmp(engines[has_one_thread][i].backend, backend) != 0)
        i++;
    if (!engines[has_one_thread][i].backend) {
        engines[has_one_thread][i].backend = backend;
        engines[has_one_thread][i].engine =
            bench_engine(backend, has_one_thread ? SETTINGS("fallway.threads=1") : NULL);
    }
    return engines[has_one_thread][i].engine;
}

static bench_timing time_backend(job *self, const workload *work, const char *backend,
                                 uint32_t *crc)
{
    job run = *self;
    run.vocab = NULL;
    if (!(run.engine = engine_for(backend, work->has_one_thread)))
        return (bench_timing){0};
    fwy_buffer *resident = NULL;
    if (work->is_resident && is_gpu(backend)) {
        bench_require(fwy_buffer_open_resident(run.engine, &resident));
        bench_require(fwy_buffer_open_resident(run.engine, &run.ids));
        bench_require(fwy_buffer_assign(resident, self->text, NULL));
        run.text = fwy_from_buffer(resident);
    }
    bench_require(open_vocab(&run));
    const bool learns = !is_gpu(backend) && fwy_vocab_tokenizer(run.vocab) != FWY_TOKENIZER_GREEDY;
    const bench_timing timing =
        learns ? bench_time_prepared(forget_words, tokenize, &run) : bench_time(tokenize, &run);
    *crc = crc_of(run.ids);
    if (resident)
        fwy_buffer_close(run.ids);
    fwy_buffer_close(resident);
    close_vocab(&run);
    return timing;
}

/* A slow peer gets the start of the text. Its ids are checked against cpu-avx2's for the same. */
static void time_peer(job *self, const workload *work, const char *peer, bench_row *row)
{
    row->peer = peer ? peer : "plain trie walk";
    job part = *self;
    uint32_t theirs = 0;
    if (peer) {
        if (strcmp(peer, "gigatoken") != 0)
            part.text.size = min_u64(part.text.size, SLOW_PEER_TEXT_SIZE);
        const peer_run run = {arguments.python,      arguments.script,     peer,     self->path,
                              self->model->encoding, work->has_one_thread, part.text};
        row->peer_timing = peer_time(&run, &theirs);
    } else {
        row->peer_timing = time_backend(&part, work, "reference", &theirs);
    }
    row->peer_work = row->work * (double)part.text.size / (double)self->text.size;
    if (row->peer_timing.median == 0 || !(part.engine = engine_for("cpu-avx2", false)))
        return;
    bench_require(open_vocab(&part));
    bench_require(tokenize(&part));
    const uint32_t ours = crc_of(part.ids);
    close_vocab(&part);
    bench_check(ours == theirs, "the peer's ids");
}

static void set_targets(const job *self, const workload *work, bench_row *row)
{
    const bool is_cuda = strcmp(row->backend, "cuda") == 0;
    if (is_cuda && strcmp(work->name, "resident") == 0)
        row->target = self->model->resident_target;
    if (is_cuda && strcmp(work->name, "host") == 0)
        row->target = self->model->host_target;
    if (work->has_one_thread && row->peer)
        row->target_ratio = self->model->peer_target;
}

static bool suits(const workload *work, const char *backend)
{
    return strcmp(backend, "reference") != 0 && !(work->has_one_thread && is_gpu(backend)) &&
           (is_gpu(backend) || strcmp(work->name, "resident") != 0);
}

static void run_rows(job *self, const workload *work, const char *name)
{
    const char *const peer = self->model->peer;
    const bool wants_peer = work->has_peer && (peer ? arguments.python != NULL : true) &&
                            (work->has_one_thread || self->model->encoding);
    const double unit = work->has_one_thread ? 1e6 : 1e9;
    bench_row blank = {name, NULL, (double)self->text.size / unit, unit == 1e6 ? "MB/s" : "GB/s"};
    if (wants_peer)
        time_peer(self, work, peer, &blank);

    bench_timing cuda = {0};
    uint32_t first_crc = 0;
    bool is_first = true;
    for (size_t i = 0; bench_backend(i); i++) {
        bench_row row = blank;
        row.backend = bench_backend(i);
        uint32_t crc = 0;
        if (!suits(work, row.backend) ||
            (row.timing = time_backend(self, work, row.backend, &crc)).median == 0)
            continue;
        bench_check(is_first || crc == first_crc, "the same ids on each backend");
        first_crc = crc;
        is_first = false;
        set_targets(self, work, &row);
        if (strcmp(row.backend, "cuda") == 0) {
            cuda = row.timing;
        } else if (cuda.median > 0 && strcmp(work->name, "resident") == 0) {
            row.peer = "cuda";
            row.peer_timing = cuda;
            row.target_ratio = 0.5;
        }
        bench_print(&row);
    }
    if (work->has_one_thread && arguments.python && strcmp(self->model->name, "cl100k") == 0) {
        blank.backend = "cpu-avx2";
        blank.timing = time_backend(self, work, blank.backend, &first_crc);
        time_peer(self, work, "tiktoken", &blank);
        bench_print(&blank);
    }
}

static void run_workload(job *self, const workload *work)
{
    char name[NAME_SIZE];
    snprintf(name, sizeof name, "%s/%s", work->name, self->model->name);
    if (!bench_wants(name))
        return;
    job run = *self;
    run.text = work->make_text();
    if (run.text.size == 0)
        return;
    uint64_t *offsets = NULL;
    if (work->is_batch) {
        const char *const text = run.text.data;
        for (size_t at = 0; at < run.text.size; at++)
            run.documents += text[at] == '\n';
        run.offsets = offsets = bench_allocate(2 * (run.documents + 1) * sizeof *offsets);
        run.id_offsets = offsets + run.documents + 1;
        offsets[0] = 0;
        for (size_t at = 0, line = 0; line < run.documents; at++)
            if (text[at] == '\n')
                offsets[++line] = at + 1;
    }
    run_rows(&run, work, name);
    free(offsets);
}

/* From an unpacked file, as models come. */
static void time_opening(job *self)
{
    char name[NAME_SIZE];
    snprintf(name, sizeof name, "open/%s", self->model->name);
    if (!bench_wants(name))
        return;
    size_t size;
    char *const contents = bench_read_file(self->path, &size);
    FILE *const file = tmpfile();
    if (bench_check(file && fwrite(contents, size, 1, file) == 1 && fflush(file) == 0, name)) {
        job run = *self;
        snprintf(run.path, sizeof run.path, "/proc/self/fd/%d", fileno(file));
        bench_row row = {name, "host",
                         .timing = bench_time_prepared(close_vocab, open_vocab, &run)};
        if (strcmp(self->model->name, "crayon") == 0)
            row.target = 0.005;
        if (strcmp(self->model->name, "cl100k") == 0)
            row.target = 0.1;
        bench_print(&row);
        close_vocab(&run);
    }
    if (file)
        fclose(file);
    free(contents);
}

/* ---- Texts ---------------------------------------------------------------------------------- */

/* The peers take only UTF-8, and dict-gcide has three bytes that are not. */
static fwy_input as_utf8(char *text, size_t size)
{
    for (size_t at = 0; at < size;)
        if (utf8_next((const uint8_t *)text, size, &at) == NOT_A_CHAR)
            text[at - 1] = '?';
    return fwy_from_memory(text, size);
}

static fwy_input large_text(void)
{
    static fwy_input text;
    if (!text.data) {
        const size_t size = bench_size(GPU_TEXT_SIZE);
        char *const made = bench_allocate(size);
        bench_make_text(made, size, 1);
        text = as_utf8(made, size);
    }
    return text;
}

static fwy_input source_text(void)
{
    static fwy_input text;
    if (!text.data) {
        size_t size;
        const char *const source = bench_source_text(&size);
        text = as_utf8(memcpy(bench_allocate(size), source, size), size);
    }
    return text;
}

static fwy_input source_start(void)
{
    return fwy_from_memory(source_text().data, min_u64(source_text().size, ONE_THREAD_TEXT_SIZE));
}

/* Unbroken text: characters drawn at random from `alphabet`. */
static fwy_input run_of(const char *alphabet, size_t size)
{
    static char text[LONG_RUN_SIZE];
    size = min_u64(size, bench_size(size));
    rng random = {1};
    const size_t count = strlen(alphabet);
    for (size_t at = 0; at < size; at++)
        text[at] = alphabet[rng_below(&random, count)];
    return fwy_from_memory(text, size);
}

#define RUN(name, alphabet, size)      \
    static fwy_input name(void)        \
    {                                  \
        return run_of(alphabet, size); \
    }

#define ALPHABET "abcdefghijklmnopqrstuvwxyz"

RUN(spaces, " ", RUN_SIZE)
RUN(letter, "a", RUN_SIZE)
RUN(letters, ALPHABET, RUN_SIZE)
RUN(long_letter, "a", LONG_RUN_SIZE)
RUN(long_letters, ALPHABET, LONG_RUN_SIZE)
RUN(long_digits, "0123456789", LONG_RUN_SIZE)

/* The source's ideographs, over and over, with nothing between them. */
static fwy_input long_chinese(void)
{
    const fwy_input run = run_of("a", LONG_RUN_SIZE);
    const fwy_input source = source_text();
    const uint8_t *const from = source.data;
    size_t size = 0;
    char *const text = (char *)run.data;
    const size_t wanted = run.size / 3 * 3;
    for (size_t at = 0; size < wanted && at < source.size; at++) {
        if (from[at] >= 0xe5 && from[at] <= 0xe9) {
            memcpy(text + size, from + at, 3);
            size += 3;
        }
    }
    for (const size_t period = size; period > 0 && size < wanted; size++)
        text[size] = text[size - period];
    return fwy_from_memory(run.data, size);
}

static const workload workloads[] = {
    {"resident", large_text, .is_resident = true},
    {"host", large_text, .has_peer = true},
    {"source", source_text, .is_resident = true},
    {"lines", large_text, .is_resident = true, .is_batch = true},
    {"spaces-1mb", spaces, .is_resident = true},
    {"letter-1mb", letter, .is_resident = true},
    {"letters-1mb", letters, .is_resident = true},
    {"letter-100mb", long_letter},
    {"letters-100mb", long_letters},
    {"digits-100mb", long_digits},
    {"chinese-100mb", long_chinese},
    {"one-thread", source_start, .has_one_thread = true, .has_peer = true},
};

int main(int argc, char **argv)
{
    bench_start(
        argc, argv, "Times tokenize. A row is WORKLOAD/VOCABULARY.",
        (const option_spec[]){
            {"vocabs", "FOLDER", "where the gzipped vocabularies are", .text = &arguments.vocabs},
            {"models", "FOLDER", "where the published files are, as NAME/FILE",
             .text = &arguments.models},
            {"python", "PROGRAM", "one that has tiktoken, tokenizers and gigatoken",
             .text = &arguments.python},
            {"script", "FILE", "peers.py, if it has moved", .text = &arguments.script},
            {0}});
    if (!arguments.vocabs && !arguments.models) {
        bench_note("nothing to time without --vocabs or --models");
        return bench_finish();
    }
    job self = {0};
    bench_require(fwy_buffer_open(&self.ids));
    for (size_t w = 0; w <= COUNT_OF(workloads); w++) {
        for (self.model = models; self.model < models + COUNT_OF(models); self.model++) {
            const char *const folder =
                self.model->is_published ? arguments.models : arguments.vocabs;
            if (!folder)
                continue;
            snprintf(self.path, sizeof self.path, "%s/%s", folder, self.model->file);
            if (w < COUNT_OF(workloads))
                run_workload(&self, &workloads[w]);
            else
                time_opening(&self);
        }
    }
    fwy_buffer_close(self.ids);
    return bench_finish();
}
