/* Decompress, replace and tokenize in a row: with the text resident, and with it in host memory. */
#include <inttypes.h>
#include <stdlib.h>

#include "support/bench.h"

#define USUAL_SIZE 500000000
#define GB 1e9
#define TEXT_SEED 1

static const char *vocab_path;

typedef struct pipeline {
    fwy_engine *engine;
    fwy_rules *rules;
    fwy_vocab *vocab;
    fwy_buffer *packed;
    fwy_buffer *text;
    fwy_buffer *ids;
    uint64_t runs;
} pipeline;

static fwy_status run_pipeline(void *context)
{
    pipeline *const self = context;
    const fwy_input text = fwy_from_buffer(self->text);
    self->runs++;
    fwy_status status =
        fwy_decompress(self->engine, fwy_from_buffer(self->packed), NULL, self->text, NULL);
    if (status == FWY_OK)
        status = fwy_replace(self->engine, self->rules, text, NULL, self->text, NULL);
    if (status == FWY_OK)
        status = fwy_tokenize(self->engine, self->vocab, text, NULL, self->ids, NULL);
    return status;
}

/* Every string of one to three small letters, and every printable character. */
static fwy_vocab *make_vocab(void)
{
    char *list;
    size_t size;
    FILE *const file = open_memstream(&list, &size);
    bench_require(file ? FWY_OK : FWY_NO_MEMORY);
    fputs("[\"\\n\"", file);
    for (int letter = ' '; letter <= '~'; letter++)
        fprintf(file, ",\"\\u%04x\"", letter);
    for (int a = 'a'; a <= 'z'; a++) {
        for (int b = 'a'; b <= 'z'; b++) {
            fprintf(file, ",\"%c%c\"", a, b);
            for (int c = 'a'; c <= 'z'; c++)
                fprintf(file, ",\"%c%c%c\"", a, b, c);
        }
    }
    fputc(']', file);
    fclose(file);
    fwy_vocab *vocab;
    const fwy_vocab_options options = {sizeof options, .unknown_id = 1};
    bench_require(fwy_vocab_open_memory(list, size, &options, &vocab));
    free(list);
    return vocab;
}

static bench_timing time_pipeline(pipeline work, bool is_resident, fwy_buffer *expected)
{
    fwy_backend_counters before = {.struct_size = sizeof before};
    fwy_backend_counters after = before;
    bench_require(is_resident ? fwy_buffer_open_resident(work.engine, &work.text)
                              : fwy_buffer_open(&work.text));
    bench_require(fwy_engine_backend_counters(work.engine, 0, &before));
    const bench_timing timing = bench_time(run_pipeline, &work);
    bench_require(fwy_engine_backend_counters(work.engine, 0, &after));
    bench_note("text %s: %" PRIu64 " bytes up and %" PRIu64 " down in each run",
               is_resident ? "resident" : "in host memory",
               (after.bytes_uploaded - before.bytes_uploaded) / work.runs,
               (after.bytes_downloaded - before.bytes_downloaded) / work.runs);
    const void *ids;
    bench_require(fwy_buffer_view(expected, &ids, NULL));
    if (timing.median > 0)
        bench_check_buffer(work.ids, ids, fwy_buffer_size(expected), "the ids");
    fwy_buffer_close(work.text);
    return timing;
}

/* Fills work->packed, and returns the ids of the same text done without it. */
static fwy_buffer *prepare(const pipeline *work, size_t size)
{
    fwy_engine *engine = bench_engine("cpu-avx2", NULL);
    engine = engine ? engine : bench_engine("reference", NULL);
    char *const plain = bench_allocate(size);
    bench_make_text(plain, size, TEXT_SEED);
    const fwy_compress_options fast = {sizeof fast, FWY_CONTAINER_GDEFLATE, .level = 1};
    fwy_buffer *result;
    bench_require(fwy_buffer_open(&result));
    bench_require(fwy_compress(engine, fwy_from_memory(plain, size), &fast, work->packed, NULL));
    bench_require(
        fwy_replace(engine, work->rules, fwy_from_memory(plain, size), NULL, result, NULL));
    bench_require(fwy_tokenize(engine, work->vocab, fwy_from_buffer(result), NULL, result, NULL));
    bench_note("%zu bytes compressed, %zu of ids", fwy_buffer_size(work->packed),
               fwy_buffer_size(result));
    free(plain);
    fwy_engine_close(engine);
    return result;
}

int main(int argc, char **argv)
{
    bench_start(argc, argv, "Times decompress, replace and tokenize in a row.",
                (const option_spec[]){{"vocab", "FILE", "a vocabulary, if not a small made-up one",
                                       .text = &vocab_path},
                                      {0}});
    pipeline work = {0};
    if (vocab_path)
        bench_require(fwy_vocab_open(vocab_path, NULL, &work.vocab));
    else
        work.vocab = make_vocab();
    bench_require(fwy_rules_open_list(&(fwy_rule){" the ", 5, " those ", 7}, 1, NULL, &work.rules));
    bench_require(fwy_buffer_open(&work.packed));
    bench_require(fwy_buffer_open(&work.ids));
    const size_t size = bench_size(USUAL_SIZE);
    fwy_buffer *const expected = prepare(&work, size);
    for (size_t i = 0; bench_backend(i) && bench_wants("pipeline"); i++) {
        if (!(work.engine = bench_engine(bench_backend(i), NULL)))
            continue;
        const bench_timing resident = time_pipeline(work, true, expected);
        bench_print(&(bench_row){"pipeline", bench_backend(i), (double)size / GB, "GB/s", resident,
                                 "text in host memory", time_pipeline(work, false, expected)});
        fwy_engine_close(work.engine);
    }
    fwy_buffer_close(expected);
    fwy_buffer_close(work.ids);
    fwy_buffer_close(work.packed);
    fwy_vocab_close(work.vocab);
    fwy_rules_close(work.rules);
    return bench_finish();
}
