/* What the bus and the GPU layer cost. The job is a replace that finds nothing, so the kernels are
 * trivial beside the transfers, and the output equals the input. */
#include <stdlib.h>

#include "support/bench.h"
#include "support/util.h"

#define USUAL_SIZE (512 * MIB)
#define SMALL_SIZE (4 * KIB)
#define SMALL_CALLS 200

typedef struct job {
    fwy_engine *engine;
    fwy_rules *rules;
    fwy_input input;
    fwy_buffer *output;
    unsigned calls;
} job;

static fwy_status run_job(void *context)
{
    const job *const self = context;
    fwy_status status = FWY_OK;
    for (unsigned call = 0; call < self->calls && status == FWY_OK; call++)
        status = fwy_replace(self->engine, self->rules, self->input, NULL, self->output, NULL);
    return status;
}

/* A row with no unit shows the time of one call. */
static void measure(bench_row row, job timed, const void *text, size_t size)
{
    if (!bench_wants(row.name))
        return;
    timed.calls = row.unit ? 1 : SMALL_CALLS;
    row.work = row.unit ? (double)size / 1e9 : 0;
    row.timing = bench_time(run_job, &timed);
    row.timing.median /= timed.calls;
    row.timing.best /= timed.calls;
    bench_check_buffer(timed.output, text, size, row.name);
    bench_print(&row);
}

static void measure_backend(const char *backend, job base, const void *text, size_t size)
{
    const bool is_cuda = strcmp(backend, "cuda") == 0;
    void *const memory = bench_allocate(size);
    fwy_buffer *source;
    fwy_buffer *library;
    fwy_buffer *own;
    fwy_buffer *resident;
    bench_require(fwy_buffer_open(&source));
    bench_require(fwy_buffer_open(&library));
    bench_require(fwy_buffer_open_memory(memory, size, &own));
    bench_require(fwy_buffer_open_resident(base.engine, &resident));
    bench_require(fwy_buffer_assign(source, fwy_from_memory(text, size), NULL));

    const size_t small = min_u64(size, SMALL_SIZE);
    const struct {
        bench_row row;
        fwy_input input;
        fwy_buffer *output;
        size_t size;
    } rows[] = {
        {{"up", backend, .unit = "GB/s"}, fwy_from_buffer(source), resident, size},
        {{"down", backend, .unit = "GB/s"}, fwy_from_buffer(resident), library, size},
        {{"both", backend, .unit = "GB/s", .target = is_cuda ? 25 : 10},
         fwy_from_buffer(source),
         library,
         size},
        {{"both-own-memory", backend, .unit = "GB/s", .target = is_cuda ? 12 : 10},
         fwy_from_memory(text, size),
         own,
         size},
        {{"4KiB-call", backend}, fwy_from_memory(text, small), library, small},
    };
    bench_require(fwy_buffer_assign(resident, fwy_from_buffer(source), NULL));
    for (size_t index = 0; index < COUNT_OF(rows); index++) {
        base.input = rows[index].input;
        base.output = rows[index].output;
        measure(rows[index].row, base, text, rows[index].size);
    }
    fwy_buffer_close(resident);
    fwy_buffer_close(own);
    fwy_buffer_close(library);
    fwy_buffer_close(source);
    free(memory);
}

int main(int argc, char **argv)
{
    bench_start(argc, argv, "time the way to a GPU and back", NULL);
    const size_t size = bench_size(USUAL_SIZE);
    void *const text = bench_allocate(size);
    bench_make_text(text, size, 1);
    job base = {0};
    bench_require(fwy_rules_open_list(&(fwy_rule){"\1absent\1", 8, "", 0}, 1, NULL, &base.rules));
    for (size_t index = 0; bench_backend(index); index++) {
        const char *const backend = bench_backend(index);
        base.engine = is_listed(backend, "cuda, opencl") ? bench_engine(backend, NULL) : NULL;
        if (base.engine)
            measure_backend(backend, base, text, size);
        fwy_engine_close(base.engine);
    }
    fwy_rules_close(base.rules);
    free(text);
    return bench_finish();
}
