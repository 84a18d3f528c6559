/* Writes the JSON Lines that whole_job.py reads. Documents have log-normal lengths, and every other
 * file escapes all that is not ASCII, as Python does by default. */
#include <err.h>
#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "support/bench.h"
#include "support/util.h"

#define MEDIAN_LENGTH 2000
#define USUAL_SIZE (4 * GIB)

static struct {
    const char *folder;
    uint64_t files;
} arguments = {".", 16};

typedef struct corpus_text {
    const uint8_t *text;
    size_t file_size;
} corpus_text;

static size_t draw_length(rng *random)
{
    const double radius = sqrt(-2 * log(((double)rng_below(random, GIB) + 1) / GIB));
    const double normal = radius * cos(2 * M_PI * (double)rng_below(random, GIB) / GIB);
    return (size_t)(MEDIAN_LENGTH * exp(normal));
}

static void put_escape(uint32_t unit, FILE *file)
{
    fputs_unlocked("\\u", file);
    for (int shift = 12; shift >= 0; shift -= 4)
        putc_unlocked("0123456789abcdef"[unit >> shift & 15], file);
}

/* Returns the size of the character. Making the text may have cut one, which is left out. */
static size_t put_wide_character(const uint8_t *at, const uint8_t *end, bool escapes, FILE *file)
{
    const size_t size = (size_t)__builtin_clz(~((uint32_t)*at << 24));
    uint32_t code = *at & 0x7f >> size;
    for (size_t i = 1; i < size; i++) {
        if (at + i == end || at[i] >> 6 != 2)
            return i;
        code = code << 6 | (at[i] & 0x3f);
    }
    if (size > 1 && !escapes)
        fwrite_unlocked(at, 1, size, file);
    if (size == 4 && escapes)
        put_escape(0xd7c0 + (code >> 10), file);
    if (size > 1 && escapes)
        put_escape(size == 4 ? 0xdc00 + (code & 0x3ff) : code, file);
    return size;
}

static void put_string(const uint8_t *at, const uint8_t *end, bool escapes, FILE *file)
{
    static const char letters[128] = {
        ['"'] = '"', ['\\'] = '\\', ['\n'] = 'n', ['\t'] = 't', ['\r'] = 'r'};
    while (at < end) {
        if (*at >= 0x80) {
            at += put_wide_character(at, end, escapes, file);
        } else if (letters[*at]) {
            putc_unlocked('\\', file);
            putc_unlocked(letters[*at++], file);
        } else if (*at < ' ') {
            put_escape(*at++, file);
        } else {
            putc_unlocked(*at++, file);
        }
    }
}

static void write_file(void *context, size_t number)
{
    const corpus_text *const all = context;
    char path[4096];
    snprintf(path, sizeof path, "%s/%06zu.jsonl", arguments.folder, number);
    FILE *const file = fopen(path, "w");
    if (!file)
        err(EXIT_FAILURE, "%s", path);
    setvbuf(file, (char[256 * KIB]){0}, _IOFBF, 256 * KIB);
    rng random = {number + 1};
    const uint8_t *at = all->text + number * all->file_size;
    const uint8_t *const end = at + all->file_size;
    for (size_t id = 0; at < end; id++) {
        const size_t length = min_u64(draw_length(&random) + 1, (size_t)(end - at));
        fprintf(file,
                "{\"id\": %zu, \"meta\": {\"source\": \"mixed\", \"size\": %zu}, \"text\": \"", id,
                length);
        put_string(at, at + length, number % 2, file);
        fputs("\"}\n", file);
        at += length;
    }
    if (fclose(file) != 0)
        err(EXIT_FAILURE, "%s", path);
}

int main(int argc, char **argv)
{
    bench_start(
        argc, argv, "write --size bytes of text as documents in JSON Lines",
        (const option_spec[]){{"folder", "PATH", "where to write them", .text = &arguments.folder},
                              {"files", "N", "in this many files; 16 by default",
                               .number = &arguments.files, .least = 1, .most = 1000000},
                              {0}});
    mkdir(arguments.folder, ACCESSPERMS); /* If it fails, so does the first file. */
    const size_t size = bench_size(USUAL_SIZE);
    uint8_t *const text = bench_allocate(size);
    bench_make_text(text, size, 1);
    bench_parallel_for(arguments.files, write_file, &(corpus_text){text, size / arguments.files});
    free(text);
    return EXIT_SUCCESS;
}
