#include "gzip/samples.h"

#include <isa-l/igzip_lib.h>
#include <libdeflate.h>
#include <stdlib.h>
#define ZLIB_CONST
#include <zlib.h>

#include "support/util.h"

/* One stream is compressed in parts, each with the window before it, as pigz does. */
#define PART_SIZE (4 * MIB)
#define PART_ROOM (2 * PART_SIZE)
#define WINDOW_SIZE (32 * KIB)
#define MEMORY_LEVEL 9 /* blocks as long as gzip's own */
#define GZIP_HEADER "\x1f\x8b\x08\0\0\0\0\0\0\3"

#define READ_LENGTH 150
#define GENOME_SIZE (16 * MIB)

const char *const sample_names[SAMPLE_KINDS] = {"text",    "fastq",   "one-block", "fixed",
                                                "members", "flushed", "nested",    "zeros"};

/* Reads from all over a genome, with Illumina's names, and qualities that drift down. */
static void write_reads(void *context, size_t part)
{
    const gzip_sample *const sample = context;
    rng random = {part};
    const size_t end = min_u64((part + 1) * PART_SIZE, sample->plain_size);
    for (size_t at = part * PART_SIZE; at < end;) {
        char read[3 * READ_LENGTH];
        char *next =
            read + sprintf(read, "@A00123:45:HXXXXDSXX:1:%zu:%u:%zu 1:N:0:ACGTACGT\n", 1101 + part,
                           (unsigned)rng_below(&random, 32000), at % PART_SIZE / 128);
        for (size_t base = 0, start = rng_below(&random, GENOME_SIZE); base < READ_LENGTH; base++)
            *next++ = "ACGT"[rng_below(&(rng){start + base}, 4)];
        next = stpcpy(next, "\n+\n");
        for (unsigned base = 0, quality = 40; base < READ_LENGTH; base++) {
            if (rng_below(&random, 4) == 0)
                quality = 40 - (unsigned)rng_below(&random, 1 + rng_below(&random, 8 + base / 5));
            *next++ = (char)('!' + quality);
        }
        *next++ = '\n';
        const size_t size = min_u64((size_t)(next - read), end - at);
        memcpy(sample->plain + at, read, size);
        at += size;
    }
}

typedef struct zlib_packing {
    const gzip_sample *sample;
    int strategy;
    size_t step; /* between flushes or members */
    bool has_members;
    uint8_t *parts; /* PART_ROOM apart */
    size_t *sizes;
} zlib_packing;

static void pack_part(void *context, size_t part)
{
    const zlib_packing *const self = context;
    const size_t start = part * PART_SIZE;
    const size_t end = min_u64(start + PART_SIZE, self->sample->plain_size);
    uint8_t *const target = self->parts + part * PART_ROOM;
    z_stream stream = {
        .next_in = self->sample->plain + start, .next_out = target, .avail_out = PART_ROOM};
    deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED,
                 self->has_members ? MAX_WBITS + 16 : -MAX_WBITS, MEMORY_LEVEL, self->strategy);
    if (start > 0 && !self->has_members)
        deflateSetDictionary(&stream, stream.next_in - WINDOW_SIZE, WINDOW_SIZE);
    for (size_t at = start; at < end;) {
        at += stream.avail_in = (uInt)min_u64(self->step, end - at);
        const bool ends_member = self->has_members || at == self->sample->plain_size;
        if (deflate(&stream, ends_member ? Z_FINISH : Z_SYNC_FLUSH) == Z_STREAM_END)
            deflateReset(&stream);
    }
    self->sizes[part] = (size_t)(stream.next_out - target);
    deflateEnd(&stream);
}

static void append(gzip_sample *self, const void *data, size_t size)
{
    void *all;
    bench_require(fwy_buffer_resize(self->file, self->packed.size + size, &all));
    memcpy((uint8_t *)all + self->packed.size, data, size);
    self->packed = fwy_from_memory(all, self->packed.size + size);
}

static void pack_with_zlib(gzip_sample *self, zlib_packing how)
{
    const size_t count = divide_up(self->plain_size, PART_SIZE);
    how.sample = self;
    how.parts = bench_allocate(count * PART_ROOM);
    how.sizes = bench_allocate(count * sizeof *how.sizes);
    bench_parallel_for(count, pack_part, &how);
    const uint32_t trailer[] = {libdeflate_crc32(0, self->plain, self->plain_size),
                                (uint32_t)self->plain_size};
    if (!how.has_members)
        append(self, GZIP_HEADER, sizeof GZIP_HEADER - 1);
    for (size_t part = 0; part < count; part++)
        append(self, how.parts + part * PART_ROOM, how.sizes[part]);
    if (!how.has_members)
        append(self, trailer, sizeof trailer);
    free(how.parts);
    free(how.sizes);
}

static void pack_one_block(gzip_sample *self)
{
    static struct isal_zstream stream;
    static uint8_t part[PART_ROOM];
    isal_deflate_init(&stream);
    stream.gzip_flag = IGZIP_GZIP;
    for (size_t at = 0; at < self->plain_size;) {
        stream.next_in = self->plain + at;
        at += stream.avail_in = (uint32_t)min_u64(PART_SIZE, self->plain_size - at);
        stream.end_of_stream = at == self->plain_size;
        stream.next_out = part;
        stream.avail_out = PART_ROOM;
        isal_deflate(&stream);
        append(self, part, PART_ROOM - stream.avail_out);
    }
}

gzip_sample sample_make(sample_kind kind, size_t size)
{
    gzip_sample self = {.plain = bench_allocate(size), .plain_size = size};
    bench_require(fwy_buffer_open(&self.file));
    if (kind == SAMPLE_FASTQ)
        bench_parallel_for(divide_up(size, PART_SIZE), write_reads, &self);
    else if (kind == SAMPLE_ZEROS)
        memset(self.plain, 0, size);
    else
        bench_make_text(self.plain, size, 1);

    const zlib_packing how = {.strategy = kind == SAMPLE_FIXED ? Z_FIXED : Z_DEFAULT_STRATEGY,
                              .step = kind == SAMPLE_MEMBERS   ? 4 * KIB
                                      : kind == SAMPLE_FLUSHED ? 200
                                                               : PART_SIZE,
                              .has_members = kind == SAMPLE_MEMBERS};
    if (kind == SAMPLE_NESTED) {
        pack_with_zlib(&self, how);
        self.plain_size = min_u64(self.packed.size, size);
        memcpy(self.plain, self.packed.data, self.plain_size);
        self.packed.size = 0;
    }
    if (kind == SAMPLE_ONE_BLOCK)
        pack_one_block(&self);
    else
        pack_with_zlib(&self, how);
    return self;
}

void sample_free(gzip_sample *self)
{
    free(self->plain);
    fwy_buffer_close(self->file);
}
