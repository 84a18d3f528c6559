/* Conformance of FWY_TILES_STREAM: forged members, sound and damaged, and long real streams. */
#include <libdeflate.h>
#include <stdlib.h>

#include "programs/conformance/conformance.h"
#include "programs/conformance/tiles_forge.h"
#include "support/gzip_format.h"

#define MOST_PLAIN (3 * MIB / 2)
#define MOST_WRAPPING 256
#define MOST_PACKED (FORGE_ROOM(MOST_PLAIN) + MOST_WRAPPING)
#define LONGEST_FIELD 40
#define ZLIB_HEADER "\x78\x9c"

/* A file and the plain bytes that it was made from. */
typedef struct forged_file {
    fwy_container container;
    fwy_decompress_options options;
    size_t plain_size;
    size_t packed_size;
    uint8_t plain[MOST_PLAIN];
    uint8_t packed[MOST_PACKED];
} forged_file;

static fwy_status decompress_file(fwy_engine *engine, const void *options, fwy_input input,
                                  fwy_buffer *output, const fwy_call *call)
{
    return fwy_decompress(engine, input, options, output, call);
}

static fwy_status open_file_stream(fwy_engine *engine, const void *options, fwy_stream **stream)
{
    return fwy_decompress_stream_open(engine, options, stream);
}

static void expect_plain(case_state *t, const forged_file *self)
{
    case_expect(t, decompress_file, &self->options, self->packed, self->packed_size, self->plain,
                self->plain_size);
}

static void put_bytes(forged_file *self, uint64_t value, size_t size)
{
    memcpy(self->packed + self->packed_size, &value, size);
    self->packed_size += size;
}

static void put_letters(rng *random, forged_file *self, size_t size)
{
    rng_fill(random, self->packed + self->packed_size, size, "name.txt");
    self->packed_size += size;
}

/* With any of the optional fields. */
static void put_gzip_header(rng *random, forged_file *self)
{
    const uint8_t *const header = self->packed + self->packed_size;
    const uint32_t flags = rng_one_in(random, 2) ? 0 : (uint32_t)rng_below(random, 32);
    put_bytes(self, GZIP_ID_1 | GZIP_ID_2 << 8 | GZIP_METHOD_DEFLATE << 16 | flags << 24, 4);
    put_bytes(self, rng_next(random), GZIP_FIXED_HEADER_SIZE - 4);
    if (flags & GZIP_HAS_EXTRA) {
        const size_t size = rng_size(random, LONGEST_FIELD);
        put_bytes(self, size, sizeof(uint16_t));
        put_letters(random, self, size);
    }
    for (uint32_t field = GZIP_HAS_NAME; field <= GZIP_HAS_COMMENT; field *= 2) {
        put_letters(random, self, flags & field ? rng_size(random, LONGEST_FIELD) : 0);
        put_bytes(self, 0, flags & field ? 1 : 0);
    }
    const size_t size = (size_t)(self->packed + self->packed_size - header);
    put_bytes(self, libdeflate_crc32(0, header, size), flags & GZIP_HAS_HEADER_CRC ? 2 : 0);
}

/* Does nothing once the file is full. */
static void add_member(case_state *t, forged_file *self, uint64_t plain_size, forge_flaw flaw)
{
    if (self->plain_size + plain_size > MOST_PLAIN ||
        self->packed_size + FORGE_ROOM(plain_size) + MOST_WRAPPING > MOST_PACKED)
        return;
    if (self->container == FWY_CONTAINER_GZIP)
        put_gzip_header(&t->random, self);
    if (self->container == FWY_CONTAINER_ZLIB)
        put_bytes(self, load_u16(ZLIB_HEADER), ZLIB_HEADER_SIZE);
    const forge_order order = {FWY_TILE_FORMAT_DEFLATE,
                               (uint32_t)plain_size,
                               flaw,
                               self->plain + self->plain_size,
                               self->packed + self->packed_size,
                               .is_for_zlib = flaw == FLAW_NONE};
    const fwy_tile tile = forge_tile(&t->random, &order);
    self->packed_size += tile.size;
    self->plain_size += plain_size;
    if (self->container == FWY_CONTAINER_GZIP) {
        put_bytes(self, tile.crc | plain_size << 32, GZIP_TRAILER_SIZE);
        put_bytes(self, 0, rng_one_in(&t->random, 8) ? rng_below(&t->random, 8) : 0);
    }
    if (self->container == FWY_CONTAINER_ZLIB)
        put_bytes(self, __builtin_bswap32(libdeflate_adler32(1, order.plain, plain_size)),
                  ZLIB_TRAILER_SIZE);
}

static uint64_t member_size(case_state *t)
{
    return rng_size(&t->random, t->slice_size > 0 ? 8 * t->slice_size : FORGE_MAX_PLAIN_SIZE);
}

static void forged_members(case_state *t, forged_file *self)
{
    for (uint64_t left = 1 + rng_size(&t->random, 12); left > 0; left--)
        add_member(t, self, member_size(t), FLAW_NONE);
    expect_plain(t, self);
    if (t->round % 4 == 0)
        case_compare_stream(t, decompress_file, open_file_stream, &self->options, self->packed,
                            self->packed_size);
}

static void tiny_members(case_state *t, forged_file *self)
{
    for (size_t left = case_rounds(t, 600); left > 0; left--)
        add_member(t, self, rng_size(&t->random, 100), FLAW_NONE);
    expect_plain(t, self);
}

/* One member with many blocks, whose matches reach from each into those before. Copies of a
 * forged file make stored blocks that are full of true-looking headers. */
static void long_stream(case_state *t, forged_file *self)
{
    rng *const random = &t->random;
    for (unsigned member = 0; member < 20; member++)
        add_member(t, self, rng_size(random, 64 * KIB), FLAW_NONE);
    const size_t forged_size = self->packed_size;
    for (self->plain_size = 0; self->plain_size < MOST_PLAIN;) {
        uint8_t *const next = self->plain + self->plain_size;
        const bool is_nested = rng_one_in(random, 20000);
        const size_t size =
            min_u64(is_nested ? min_u64(forged_size, 200 * KIB) : rng_between(random, 1, 12),
                    MOST_PLAIN - self->plain_size);
        const size_t distance = rng_between(random, size, 32 * KIB + size);
        if (is_nested)
            memcpy(next, self->packed, size);
        else if (distance <= self->plain_size && !rng_one_in(random, 8))
            memcpy(next, next - distance, size);
        else
            rng_fill(random, next, size, "etaoin shrdlu\n");
        self->plain_size += size;
    }
    struct libdeflate_compressor *const compressor =
        libdeflate_alloc_compressor((int)rng_between(random, 1, 6));
    if (!compressor) {
        case_fail(t, "out of memory");
        return;
    }
    self->packed_size = libdeflate_gzip_compress(compressor, self->plain, self->plain_size,
                                                 self->packed, sizeof self->packed);
    libdeflate_free_compressor(compressor);
    expect_plain(t, self);
}

static void huge_file(case_state *t, forged_file *self)
{
    while (self->plain_size < FORGE_MAX_PLAIN_SIZE)
        add_member(t, self, rng_between(&t->random, KIB, 64 * KIB), FLAW_NONE);
    case_compare_huge(t, decompress_file, &self->options, self->packed, self->packed_size,
                      CASE_HUGE_SIZE);
}

/* Some damage leaves a file that decodes, which must then decode alike. */
static void damaged_members(case_state *t, forged_file *self)
{
    const forge_flaw flaw = t->round % 6 <= FLAW_SYMBOL ? t->round % 6 : FLAW_NONE;
    add_member(t, self, 1 + rng_size(&t->random, 3000), FLAW_NONE);
    /* A backend that refuses everything must not pass. */
    case_compare(t, decompress_file, &self->options, self->packed, self->packed_size);
    add_member(t, self, member_size(t), flaw);
    add_member(t, self, rng_size(&t->random, 3000), FLAW_NONE);
    if (t->round % 6 == 0)
        self->packed_size = rng_below(&t->random, self->packed_size);
    else if (flaw == FLAW_NONE)
        self->packed[rng_below(&t->random, self->packed_size)] ^= 1U << rng_below(&t->random, 8);
    case_compare(t, decompress_file, &self->options, self->packed, self->packed_size);
}

typedef struct file_case {
    fwy_container container;
    void (*run)(case_state *t, forged_file *self);
} file_case;

/* Runs a round of the file_case in the case's parameters, on an empty file. */
static void with_file(case_state *t)
{
    forged_file *const self = case_allocate(t, sizeof *self);
    if (!self)
        return;
    const file_case *const chosen = t->parameters;
    const bool is_raw = chosen->container == FWY_CONTAINER_RAW_DEFLATE;
    self->container = chosen->container;
    self->options = (fwy_decompress_options){sizeof self->options,
                                             .flags = is_raw ? FWY_DECOMPRESS_RAW_DEFLATE : 0};
    self->plain_size = self->packed_size = 0;
    chosen->run(t, self);
    free(self);
}

// clang-format off
#define FILE_CASE(name, container, run, rounds, flags) \
    {name, with_file, rounds, flags, &(const file_case){FWY_CONTAINER_##container, run}}
// clang-format on

const conformance_case gzip_cases[] = {
    FILE_CASE("gzip-random", GZIP, forged_members, 12, 0),
    FILE_CASE("gzip-many", GZIP, tiny_members, 0, 0),
    FILE_CASE("gzip-long", GZIP, long_stream, 2, CASE_LARGE),
    FILE_CASE("gzip-huge-job", GZIP, huge_file, 0, CASE_LARGE),
    FILE_CASE("gzip-damaged", GZIP, damaged_members, 24, 0),
    FILE_CASE("gzip-zlib", ZLIB, forged_members, 4, 0),
    FILE_CASE("gzip-zlib-damaged", ZLIB, damaged_members, 12, 0),
    FILE_CASE("gzip-raw", RAW_DEFLATE, forged_members, 2, 0),
    FILE_CASE("gzip-raw-damaged", RAW_DEFLATE, damaged_members, 18, 0),
    {0},
};
