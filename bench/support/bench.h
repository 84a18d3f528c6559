/*
 * What the benchmark programs share. A program calls bench_start, then for each selected row times
 * the peer and each backend on the same data, checks the results, prints a row, and ends with
 * `return bench_finish()`. Trouble that leaves nothing to measure ends the program.
 */
#ifndef FALLWAY_BENCH_SUPPORT_BENCH_H
#define FALLWAY_BENCH_SUPPORT_BENCH_H

#include <fallway.h>

#include "programs/cli/options.h"
#include "programs/conformance/alone.h"
#include "programs/conformance/random.h"

/* `options` are the program's own, such as a peer's path, or NULL. See --help for the others. */
void bench_start(int argc, char **argv, const char *summary, const option_spec *options);

/* Fails if a result was wrong, or under --strict if a target was missed. */
int bench_finish(void);

/* ---- What to measure ------------------------------------------------------------------------ */

/* Whether --rows lets this row through. */
bool bench_wants(const char *row);

/* The backends of --backend, or else all the bundled ones; NULL past the last. */
const char *bench_backend(size_t index);

/* --size, or else `usual`. */
uint64_t bench_size(uint64_t usual);

/* An engine with that backend alone, under --threads, --set and `settings` (see
 * engine_open_alone). NULL, with a note, if the backend is absent. */
fwy_engine *bench_engine(const char *backend, const char *const *settings);

/* An engine with that list of backends, or the default list if it is NULL, and the usual floors.
 * It too is under --threads, --set and `settings`. */
fwy_engine *bench_engine_of(const char *backends, const char *const *settings);

/* ---- Timing --------------------------------------------------------------------------------- */

/* In seconds: on the wall, or under --cpu-time the calling thread's own. */
typedef struct bench_timing {
    double median; /* 0 if the backend gave no result */
    double best;
    double cold; /* the first call, which the others leave out */
} bench_timing;

typedef fwy_status bench_fn(void *context);

/* One cold call, then --repeats more, or fewer once --seconds are spent. */
bench_timing bench_time(bench_fn *run, void *context);

/* The same, with an untimed `prepare` before every call. */
bench_timing bench_time_prepared(bench_fn *prepare, bench_fn *run, void *context);

/* The clock that these use, for timing by hand. */
double bench_now(void);

/* ---- Results -------------------------------------------------------------------------------- */

typedef struct bench_row {
    const char *name;
    const char *backend;
    double work;      /* in the unit's terms: 0.5 for 500 MB, under "GB/s" */
    const char *unit; /* with no work, the row shows times, and a ratio above 1 is still faster */
    bench_timing timing;
    const char *peer; /* optional */
    bench_timing peer_timing;
    double peer_work;    /* if it differs from `work` */
    double target_ratio; /* optional: at least this many times the peer's speed */
    double target;       /* optional: at least this figure, or at most this many seconds */
} bench_row;

void bench_print(const bench_row *row);
void bench_note(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Each records a wrong result, which fails the program, and returns whether it was right. */
bool bench_check(bool is_right, const char *what);
bool bench_check_buffer(fwy_buffer *buffer, const void *expected, size_t size, const char *what);

/* Ends the program with the library's message, unless `status` is FWY_OK. */
void bench_require(fwy_status status);

/* ---- Data ----------------------------------------------------------------------------------- */

/* Memory whose pages have been touched, for free(). */
void *bench_allocate(size_t size);

/* A whole file, gzipped or not, with a NUL after it, for free(). */
char *bench_read_file(const char *path, size_t *size);

/* The text of --text, else of $FALLWAY_BENCH_TEXT, else of Debian's dict-gcide. Do not free it. */
const char *bench_source_text(size_t *size);

/* Fills `text` with the source's lines, shuffled, and about 2% of the words respelt. It depends on
 * the seed, and not on the number of CPUs. */
void bench_make_text(void *text, size_t size, uint64_t seed);

/* Runs body for each index below count, on all CPUs. */
void bench_parallel_for(size_t count, void (*body)(void *context, size_t index), void *context);

#endif
