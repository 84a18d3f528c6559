/* Workloads: reading them, and making large ones quickly. */
#include <ctype.h>
#include <err.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <zlib.h>

#include "support/bench.h"
#include "support/source_text.h"

#define GCIDE_PATH "/usr/share/dictd/gcide.dict.dz"
#define MAX_THREADS 64
#define BLOCK_SIZE MIB
#define WORDS_PER_RESPELLING 50

const char *source_text_path;

typedef struct loop {
    void (*body)(void *context, size_t index);
    void *context;
    size_t count;
    atomic_size_t next;
} loop;

static void *run_loop(void *argument)
{
    loop *const self = argument;
    for (size_t index; (index = self->next++) < self->count;)
        self->body(self->context, index);
    return NULL;
}

void bench_parallel_for(size_t count, void (*body)(void *context, size_t index), void *context)
{
    loop shared = {body, context, count, 0};
    cpu_set_t cpus;
    const size_t wanted = sched_getaffinity(0, sizeof cpus, &cpus) ? 1 : (size_t)CPU_COUNT(&cpus);
    pthread_t helpers[MAX_THREADS];
    size_t started = 0;
    while (started + 1 < min_u64(min_u64(wanted, count), MAX_THREADS) &&
           pthread_create(&helpers[started], NULL, run_loop, &shared) == 0)
        started++;
    run_loop(&shared);
    while (started > 0)
        pthread_join(helpers[--started], NULL);
}

typedef struct region {
    char *data;
    size_t size;
} region;

static region block_of(region whole, size_t index)
{
    const size_t start = index * BLOCK_SIZE;
    return (region){whole.data + start, min_u64(BLOCK_SIZE, whole.size - start)};
}

static void touch_block(void *whole, size_t index)
{
    const region block = block_of(*(region *)whole, index);
    memset(block.data, 0, block.size);
}

void *bench_allocate(size_t size)
{
    region whole = {malloc(size ? size : 1), size};
    if (!whole.data)
        errx(EXIT_FAILURE, "cannot allocate %zu bytes", size);
    bench_parallel_for(divide_up(size, BLOCK_SIZE), touch_block, &whole);
    return whole.data;
}

char *bench_read_file(const char *path, size_t *size)
{
    gzFile file = gzopen(path, "rbe");
    if (!file)
        err(EXIT_FAILURE, "%s", path);
    char *contents = NULL;
    *size = 0;
    for (size_t capacity = BLOCK_SIZE; !contents || *size == capacity / 2; capacity *= 2) {
        char *const grown = realloc(contents, capacity + 1);
        if (!grown)
            errx(EXIT_FAILURE, "%s: out of memory", path);
        contents = grown;
        *size += gzfread(contents + *size, 1, capacity - *size, file);
    }
    int error;
    const char *const cause = gzerror(file, &error);
    if (error != Z_OK)
        errx(EXIT_FAILURE, "%s: %s", path, cause);
    gzclose(file);
    contents[*size] = '\0';
    return contents;
}

/* ---- Large text ----------------------------------------------------------------------------- */

static struct {
    region text;
    size_t *line_starts; /* and the text's size after the last */
    size_t line_count;
} source;

const char *bench_source_text(size_t *size)
{
    if (!source.text.data) {
        const char *path = source_text_path ? source_text_path : getenv("FALLWAY_BENCH_TEXT");
        source.text.data = bench_read_file(path ? path : GCIDE_PATH, &source.text.size);
        if (source.text.size == 0)
            errx(EXIT_FAILURE, "the source text is empty");
    }
    *size = source.text.size;
    return source.text.data;
}

/* Returns how many lines there are, and writes their starts if there is a place for them. */
static size_t find_lines(size_t *starts)
{
    size_t size;
    const char *const text = bench_source_text(&size);
    size_t count = 0;
    for (size_t at = 0; at < size; count++) {
        if (starts)
            starts[count] = at;
        const char *const end = memchr(text + at, '\n', size - at);
        at = end ? (size_t)(end + 1 - text) : size;
    }
    if (starts)
        starts[count] = size;
    return count;
}

static uint64_t greatest_common_divisor(uint64_t a, uint64_t b)
{
    while (b) {
        const uint64_t remainder = a % b;
        a = b;
        b = remainder;
    }
    return a;
}

/* Each pass over the source visits every line once, in steps of its own random length. */
static uint64_t stride_of_pass(uint64_t seed, uint64_t pass)
{
    rng random = {rng_next(&(rng){seed}) ^ pass};
    uint64_t stride = 1 + rng_below(&random, source.line_count);
    while (greatest_common_divisor(stride, source.line_count) != 1)
        stride++;
    return stride;
}

static void respell(region text, rng *random)
{
    uint64_t words_left = rng_below(random, 2 * WORDS_PER_RESPELLING);
    bool was_letter = false;
    for (size_t at = 0; at < text.size; at++) {
        const bool is_letter = (uint8_t)((text.data[at] | 0x20) - 'a') < 26;
        words_left -= is_letter & !was_letter;
        was_letter = is_letter;
        if (words_left != UINT64_MAX)
            continue;
        size_t length = 1;
        while (at + length < text.size && isalpha((unsigned char)text.data[at + length]))
            length++;
        text.data[at + rng_below(random, length)] = (char)('a' + rng_below(random, 26));
        words_left = rng_below(random, 2 * WORDS_PER_RESPELLING - 1);
    }
}

typedef struct text_job {
    region whole;
    uint64_t seed;
} text_job;

static void make_block(void *context, size_t index)
{
    const text_job *const job = context;
    const region block = block_of(job->whole, index);
    const size_t lines = source.line_count;
    /* Blocks take successive stretches of one order, as near as the mean line length tells. */
    uint64_t visit = (uint64_t)((__uint128_t)index * BLOCK_SIZE * lines / source.text.size);
    uint64_t stride = 0;
    for (size_t filled = 0; filled < block.size; visit++) {
        if (!stride || visit % lines == 0)
            stride = stride_of_pass(job->seed, visit / lines);
        const size_t *const line = &source.line_starts[(visit % lines + 1) * stride % lines];
        const size_t length = min_u64(line[1] - line[0], block.size - filled);
        memcpy(block.data + filled, source.text.data + line[0], length);
        filled += length;
    }
    /* A line that was cut may end inside a UTF-8 character. */
    for (size_t at = block.size; at > 0 && (block.data[at - 1] & 0x80); at--)
        block.data[at - 1] = ' ';
    respell(block, &(rng){rng_next(&(rng){~job->seed}) + index});
}

void bench_make_text(void *text, size_t size, uint64_t seed)
{
    if (!source.line_starts) {
        source.line_count = find_lines(NULL);
        source.line_starts = bench_allocate((source.line_count + 1) * sizeof(size_t));
        find_lines(source.line_starts);
    }
    bench_parallel_for(divide_up(size, BLOCK_SIZE), make_block, &(text_job){{text, size}, seed});
}
