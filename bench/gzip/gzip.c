/* Plain gzip: the call beside one thread of libdeflate, and the command beside rapidgzip. */
#include <libdeflate.h>
#include <limits.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

#include "gzip/samples.h"
#include "tiles/peers.h"

#define GIGABYTE 1e9
#define USUAL_SIZE UINT64_C(1000000000)
#define CUDA_SPEED 10 /* GB/s, on text and FASTQ */

static const char *rapidgzip = "rapidgzip";

typedef struct gzip_call {
    const gzip_sample *sample;
    fwy_engine *engine;
    fwy_buffer *output;
} gzip_call;

static fwy_status decode(void *context)
{
    const gzip_call *const self = context;
    return fwy_decompress(self->engine, fwy_from_buffer(self->sample->file), NULL, self->output,
                          NULL);
}

static fwy_status decode_with_libdeflate(void *context)
{
    const gzip_call *const self = context;
    const fwy_input packed = self->sample->packed;
    void *plain;
    bench_require(fwy_buffer_resize(self->output, self->sample->plain_size, &plain));
    struct libdeflate_decompressor *const decoder = libdeflate_alloc_decompressor();
    size_t used = 0;
    size_t made = 0;
    for (size_t read, written;
         used < packed.size && libdeflate_gzip_decompress_ex(
                                   decoder, (const uint8_t *)packed.data + used, packed.size - used,
                                   (uint8_t *)plain + made, self->sample->plain_size - made, &read,
                                   &written) == LIBDEFLATE_SUCCESS;
         used += read)
        made += written;
    libdeflate_free_decompressor(decoder);
    return FWY_OK;
}

static bench_timing time_call(bench_fn *run, const gzip_sample *sample, fwy_engine *engine)
{
    gzip_call self = {sample, engine};
    bench_require(fwy_buffer_open(&self.output));
    const bench_timing timing = bench_time(run, &self);
    bench_check_buffer(self.output, sample->plain, sample->plain_size, "the plain text");
    fwy_buffer_close(self.output);
    return timing;
}

static void host_rows(bench_row row, const gzip_sample *sample, bool is_usual)
{
    row.peer = "libdeflate, 1 thread";
    row.peer_timing = time_call(decode_with_libdeflate, sample, NULL);
    for (size_t index = 0; (row.backend = bench_backend(index)); index++) {
        fwy_engine *const engine =
            strcmp(row.backend, "reference") == 0 ? NULL : bench_engine(row.backend, NULL);
        if (!engine)
            continue;
        row.target = is_usual && strcmp(row.backend, "cuda") == 0 ? CUDA_SPEED : 0;
        row.target_ratio = row.target == 0;
        row.timing = time_call(decode, sample, engine);
        bench_print(&row);
        fwy_engine_close(engine);
    }
}

/* From a file in $TMPDIR to /dev/null. Both check every CRC, and a failure is a wrong result. */
static void command_row(bench_row row, const gzip_sample *sample, const char *program)
{
    const char *const folder = getenv("TMPDIR") ? getenv("TMPDIR") : P_tmpdir;
    char packed[PATH_MAX];
    char threads[16];
    cpu_set_t cpus;
    sched_getaffinity(0, sizeof cpus, &cpus);
    snprintf(threads, sizeof threads, "%d", CPU_COUNT(&cpus));
    snprintf(packed, sizeof packed, "%s/bench-gzip-%d.gz", folder, getpid());
    FILE *const file = fopen(packed, "wxe");
    if (!bench_check(file && fwrite(sample->packed.data, sample->packed.size, 1, file) &&
                         !fclose(file),
                     packed))
        return;

    row.backend = "cpu-avx2";
    row.peer = "rapidgzip --verify";
    row.target_ratio = 1;
    row.peer_timing =
        time_command(SETTINGS(rapidgzip, "-dc", "--verify", "-P", threads, packed), NULL);
    row.timing =
        time_command(SETTINGS(program, "decompress", "--backend", row.backend, packed), NULL);
    bench_print(&row);
    unlink(packed);
}

int main(int argc, char **argv)
{
    static const option_spec options[] = {
        {"rapidgzip", "FILE", "rapidgzip, if it is not on the path", .text = &rapidgzip},
        {0},
    };
    bench_start(argc, argv, "plain gzip", options);
    char program[PATH_MAX];
    const char *const slash = strrchr(argv[0], '/');
    snprintf(program, sizeof program, "%.*sfallway", slash ? (int)(slash + 1 - argv[0]) : 0,
             argv[0]);

    for (sample_kind kind = 0; kind < SAMPLE_KINDS; kind++) {
        char host[32];
        char command[32];
        snprintf(host, sizeof host, "%s/host", sample_names[kind]);
        snprintf(command, sizeof command, "%s/command", sample_names[kind]);
        if (!bench_wants(host) && !bench_wants(command))
            continue;
        gzip_sample sample = sample_make(kind, bench_size(USUAL_SIZE));
        bench_note("%s: ratio %.2f", sample_names[kind],
                   (double)sample.plain_size / (double)sample.packed.size);
        bench_row row = {host, .work = (double)sample.plain_size / GIGABYTE, .unit = "GB/s"};
        if (bench_wants(host))
            host_rows(row, &sample, kind <= SAMPLE_FASTQ);
        row.name = command;
        if (bench_wants(command) && has_command(rapidgzip))
            command_row(row, &sample, program);
        sample_free(&sample);
    }
    return bench_finish();
}
