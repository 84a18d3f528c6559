#include "gzip/streams.h"

#include <isa-l/igzip_lib.h>
#include <libdeflate.h>
#include <stdio.h>
#include <stdlib.h>
#define ZLIB_CONST
#include <zlib.h>

#include "dispatch/buffer.h"
#include "programs/conformance/random.h"

#define STEP (64 * KIB)

static void require(bool condition)
{
    if (!condition)
        abort();
}

static uint8_t *make_room(bytes *array, size_t size)
{
    require(bytes_reserve(array, size) == FWY_OK);
    return array->data + array->size;
}

/* A few thousand words, the first far commoner than the last, so that matches reach far. */
static void add_word(bytes *plain, rng *random)
{
    static const char *const letters[] = {"e", "t", "a", "o", "n",  "s",
                                          "r", "ш", "д", "я", "河", "沙"};
    rng word = {rng_below(random, 1 + rng_below(random, 1 + rng_below(random, 20000)))};
    char *const start = (char *)make_room(plain, 64);
    char *end = start;
    for (uint64_t left = rng_between(&word, 1, 7); left > 0; left--)
        end = stpcpy(end, letters[rng_below(&word, COUNT_OF(letters))]);
    *end++ = rng_below(random, 12) ? ' ' : '\n';
    plain->size += (size_t)(end - start);
}

static void add_read(bytes *plain, rng *random)
{
    char *const start = (char *)make_room(plain, 256);
    char *end = start + sprintf(start, "@run.%zu\n", plain->size);
    for (int base = 0; base < 100; base++)
        *end++ = "ACGT"[rng_below(random, 4)];
    end = stpcpy(end, "\n+\n");
    for (int base = 0; base < 100; base++)
        *end++ = (char)('J' - rng_below(random, 1 + rng_below(random, 40)));
    *end++ = '\n';
    plain->size += (size_t)(end - start);
}

static void add_noise(bytes *plain, rng *random)
{
    *make_room(plain, 1) = (uint8_t)rng_below(random, 256);
    plain->size++;
}

static void add_run(bytes *plain, rng *random)
{
    const size_t size = 1 + rng_below(random, 1 + rng_below(random, 20000));
    const size_t period = 1 + rng_below(random, 1 + rng_below(random, 70));
    uint8_t *const run = make_room(plain, size);
    for (size_t at = 0; at < size; at++)
        run[at] = at < period ? (uint8_t)rng_below(random, 256) : run[at - period];
    plain->size += size;
}

static void add_gzip(bytes *plain, rng *random)
{
    SCOPED(bytes_free) bytes text = {0};
    while (text.size < 200 * KIB)
        add_word(&text, random);
    pack_with_zlib(plain, &text, (packing){.level = 1, .flush_size = 20 * KIB});
}

void make_plain(bytes *plain, plain_kind kind, size_t size, uint64_t seed)
{
    static void (*const adders[])(bytes *, rng *) = {add_word, add_read, add_noise, add_run,
                                                     add_gzip};
    rng random = {seed};
    make_room(plain, size);
    for (const size_t end = plain->size + size; plain->size < end;) {
        const plain_kind next = kind == PLAIN_MIXED ? rng_below(&random, PLAIN_MIXED) : kind;
        const size_t stop = min_u64(end, plain->size + 1 + rng_below(&random, 300 * KIB));
        while (plain->size < stop)
            adders[next](plain, &random);
        plain->size = stop;
    }
}

static int window_bits(fwy_inflate_wrapper wrapper)
{
    static const int bits[] = {MAX_WBITS + 16, MAX_WBITS, -MAX_WBITS};
    return bits[wrapper];
}

static void deflate_part(z_stream *stream, bytes *packed, const uint8_t *part, size_t size,
                         int flush)
{
    stream->next_in = part;
    stream->avail_in = (uInt)size;
    do {
        stream->next_out = make_room(packed, STEP);
        stream->avail_out = STEP;
        require(deflate(stream, flush) != Z_STREAM_ERROR);
        packed->size += STEP - stream->avail_out;
    } while (stream->avail_out == 0);
}

void pack_with_zlib(bytes *packed, const bytes *plain, packing how)
{
    z_stream stream = {0};
    require(deflateInit2(&stream, how.level, Z_DEFLATED, window_bits(how.wrapper), 8,
                         how.strategy) == Z_OK);
    size_t at = 0;
    do {
        const size_t end =
            how.member_size ? min_u64(at + how.member_size, plain->size) : plain->size;
        for (; how.flush_size && at + how.flush_size < end; at += how.flush_size)
            deflate_part(&stream, packed, plain->data + at, how.flush_size, Z_SYNC_FLUSH);
        deflate_part(&stream, packed, plain->data + at, end - at, Z_FINISH);
        deflateReset(&stream);
        at = end;
    } while (at < plain->size);
    deflateEnd(&stream);
}

void pack_with_libdeflate(bytes *packed, const bytes *plain, int level)
{
    struct libdeflate_compressor *const compressor = libdeflate_alloc_compressor(level);
    const size_t room = libdeflate_gzip_compress_bound(compressor, plain->size);
    uint8_t *const target = make_room(packed, room);
    packed->size += libdeflate_gzip_compress(compressor, plain->data, plain->size, target, room);
    libdeflate_free_compressor(compressor);
}

void pack_with_isal(bytes *packed, const bytes *plain, int level)
{
    static struct isal_zstream stream;
    static uint8_t scratch[ISAL_DEF_LVL3_DEFAULT];
    isal_deflate_init(&stream);
    stream.level = (uint32_t)level;
    stream.level_buf = scratch;
    stream.level_buf_size = sizeof scratch;
    stream.gzip_flag = IGZIP_GZIP;
    stream.end_of_stream = 1;
    stream.next_in = plain->data;
    stream.avail_in = (uint32_t)plain->size;
    stream.avail_out = (uint32_t)(2 * plain->size + STEP);
    stream.next_out = make_room(packed, stream.avail_out);
    require(isal_deflate(&stream) == COMP_OK && stream.internal_state.state == ZSTATE_END);
    packed->size += stream.total_out;
}

bool unpack_with_zlib(bytes *plain, fwy_input packed, fwy_inflate_wrapper wrapper, size_t most)
{
    z_stream stream = {.next_in = packed.data, .avail_in = (uInt)packed.size};
    require(inflateInit2(&stream, window_bits(wrapper)) == Z_OK);
    int result;
    do {
        stream.next_out = make_room(plain, STEP);
        stream.avail_out = STEP;
        result = inflate(&stream, Z_NO_FLUSH);
        plain->size += STEP - stream.avail_out;
        if (result != Z_STREAM_END)
            continue;
        for (; wrapper == FWY_INFLATE_GZIP && stream.avail_in > 0 && *stream.next_in == 0;
             stream.avail_in--)
            stream.next_in++;
        if (stream.avail_in > 0)
            result = inflateReset(&stream);
    } while (result == Z_OK && plain->size <= most);
    inflateEnd(&stream);
    return result == Z_STREAM_END;
}

fwy_status unpack(fwy_engine *engine, fwy_input packed, feeding how, fwy_buffer *output)
{
    static gzip_stream stream;
    call call;
    TRY(call_begin(&call, engine, NULL));
    buffer_clear(output);
    gzip_stream_start(&stream, how.wrapper, 0);
    const size_t most_plain = how.most_plain ? how.most_plain : GIB;
    size_t used = 0;
    for (size_t arrived = 0; !stream.has_ended;) {
        arrived = how.input_size ? min_u64(arrived + how.input_size, packed.size) : packed.size;
        /* A copy of just this size lets a sanitizer see any read beyond it. */
        uint8_t *const copy = malloc(max_u64(arrived - used, 1));
        require(copy != NULL);
        memcpy(copy, (const uint8_t *)packed.data + used, arrived - used);
        gzip_piece piece = {fwy_from_memory(copy, arrived - used),
                            .is_last = arrived == packed.size};
        fwy_status status = FWY_OK;
        for (size_t before = SIZE_MAX; status == FWY_OK && before != fwy_buffer_size(output);) {
            before = fwy_buffer_size(output);
            status = gzip_stream_decode_some(&stream, &call, &piece, most_plain, output);
            require(fwy_buffer_size(output) - before <= most_plain);
        }
        free(copy);
        TRY(status);
        require(stream.has_ended == piece.is_last);
        used += piece.offset;
    }
    return FWY_OK;
}
