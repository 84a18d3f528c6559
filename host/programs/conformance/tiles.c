/* Conformance of decompress_tiles: forged tiles, sound and damaged, and whole containers. */
#include <fallway/plugin/tiles.h>
#include <stdlib.h>
#include <zlib.h>

#include "programs/conformance/conformance.h"
#include "programs/conformance/leniency.h"
#include "programs/conformance/tiles_forge.h"
#include "support/tile_crc.h"

#define MOST_TILES 1200
#define MOST_PLAIN (4 * MIB)
#define MOST_GAP 7
#define MOST_PACKED (FORGE_ROOM(MOST_PLAIN) + MOST_TILES * (2 * KIB))
#define USUAL_TILE_SIZE (64 * KIB)

/* A batch and the plain bytes that it was made from. */
typedef struct forged_batch {
    fwy_tile_format format;
    size_t count;
    case_parts chosen; /* the tiles that a job decodes */
    size_t plain_size;
    size_t packed_size;
    fwy_tile tiles[MOST_TILES];
    uint8_t plain[MOST_PLAIN];
    uint8_t packed[MOST_PACKED];
} forged_batch;

/* The gaps put tiles at every alignment. Does nothing once the batch is full. */
static void add_tile(case_state *t, forged_batch *self, uint64_t plain_size, forge_flaw flaw)
{
    const size_t gap = rng_below(&t->random, MOST_GAP + 1);
    if (self->format == FWY_TILE_FORMAT_GDEFLATE)
        plain_size = min_u64(plain_size, USUAL_TILE_SIZE);
    if (self->count == MOST_TILES || self->plain_size + plain_size > MOST_PLAIN ||
        self->packed_size + gap + FORGE_ROOM(plain_size) > MOST_PACKED)
        return;
    rng_fill(&t->random, self->packed + self->packed_size, gap, NULL);
    const forge_order order = {self->format,
                               (uint32_t)plain_size,
                               flaw,
                               self->plain + self->plain_size,
                               self->packed + self->packed_size + gap,
                               .is_for_zlib = self->format == FWY_TILE_FORMAT_DEFLATE &&
                                              flaw == FLAW_NONE && !t->is_exacting};
    fwy_tile tile = forge_tile(&t->random, &order);
    tile.offset = self->packed_size + gap;
    tile.has_crc = rng_one_in(&t->random, 2);
    if (flaw == FLAW_NONE && rng_one_in(&t->random, 16)) {
        tile.is_stored = true;
        tile.size = tile.plain_size;
        memcpy(order.packed, order.plain, plain_size);
    }
    self->tiles[self->count++] = tile;
    self->chosen.count = self->count;
    self->plain_size += plain_size;
    self->packed_size = tile.offset + tile.size;
}

static fwy_status decode_batch(fwy_engine *engine, const void *context, fwy_input input,
                               fwy_buffer *output, const fwy_call *call)
{
    const forged_batch *const self = context;
    return fwy_decompress_tiles(engine, self->format, input, self->tiles + self->chosen.first,
                                self->chosen.count, NULL, output, call);
}

static void expect_plain(case_state *t, const forged_batch *self)
{
    case_describe(t, "%zu forged tiles, the first of %u plain bytes", self->count,
                  self->tiles[0].plain_size);
    case_expect(t, decode_batch, self, self->packed, self->packed_size, self->plain,
                self->plain_size);
}

/* ---- Sound tiles ---------------------------------------------------------------------------- */

static void random_tiles(case_state *t, forged_batch *self)
{
    for (uint64_t left = 1 + rng_size(&t->random, 40); left > 0; left--)
        add_tile(t, self, rng_size(&t->random, FORGE_MAX_PLAIN_SIZE), FLAW_NONE);
    expect_plain(t, self);
}

/* Every size round a vector, a row of lanes, a queue of tokens and a tile. */
static void boundary_sizes(case_state *t, forged_batch *self)
{
    static const uint32_t boundaries[] = {256, 512, 1024, 4096, 32768, 65280, 65536, 131072};
    for (uint32_t size = 0; size <= 4 * 32 + 2; size++)
        add_tile(t, self, size, FLAW_NONE);
    for (size_t index = 0; index < COUNT_OF(boundaries); index++) {
        for (uint32_t size = boundaries[index] - 1; size <= boundaries[index] + 1; size++)
            add_tile(t, self, size, FLAW_NONE);
    }
    expect_plain(t, self);
    case_compare_all(t, decode_batch, self, self->packed, self->packed_size);
}

/* More tiles than one launch takes, out of order, and some of them twice. */
static void many_tiles(case_state *t, forged_batch *self)
{
    for (size_t left = case_rounds(t, MOST_TILES); left > 0; left--)
        add_tile(t, self, rng_size(&t->random, 300), FLAW_NONE);
    expect_plain(t, self);
    for (size_t index = 0; index < self->count; index++)
        self->tiles[index] = self->tiles[rng_below(&t->random, self->count)];
    case_compare(t, decode_batch, self, self->packed, self->packed_size);
}

/* The largest tile that the format allows. Random tokens may spell it in too many bytes. */
static void largest_tile(case_state *t, forged_batch *self)
{
    const bool is_page = self->format >= FWY_TILE_FORMAT_ZSTD;
    do {
        self->count = self->plain_size = self->packed_size = 0;
        add_tile(t, self, is_page ? FWY_TILES_MAX_PAGE_PLAIN_SIZE : FWY_TILES_MAX_PLAIN_SIZE,
                 FLAW_NONE);
    } while (self->tiles->is_stored || self->tiles->size > (is_page ? FWY_TILES_MAX_PAGE_PACKED_SIZE
                                                                    : FWY_TILES_MAX_PACKED_SIZE));
    expect_plain(t, self);
}

/* The input is copies of the batch. */
static fwy_status decode_copies(fwy_engine *engine, const void *context, fwy_input input,
                                fwy_buffer *output, const fwy_call *call)
{
    const forged_batch *const self = context;
    const size_t count = case_input_size(input) / self->packed_size * self->count;
    fwy_tile *const tiles = malloc((count + 1) * sizeof *tiles);
    if (!tiles)
        return FWY_NO_MEMORY;
    for (size_t index = 0; index < count; index++) {
        tiles[index] = self->tiles[index % self->count];
        tiles[index].offset += index / self->count * self->packed_size;
    }
    const fwy_status status =
        fwy_decompress_tiles(engine, self->format, input, tiles, count, NULL, output, call);
    free(tiles);
    return status;
}

static void huge_batch(case_state *t, forged_batch *self)
{
    while (self->plain_size < FORGE_MAX_PLAIN_SIZE)
        add_tile(t, self, rng_size(&t->random, USUAL_TILE_SIZE), FLAW_NONE);
    t->parts = NULL;
    case_compare_huge(t, decode_copies, self, self->packed, self->packed_size, CASE_HUGE_SIZE);
}

/* ---- Damaged tiles -------------------------------------------------------------------------- */

static void flip_bit(rng *random, uint8_t *bytes, size_t size)
{
    /* Mostly near the start, where the headers are. */
    const size_t place =
        rng_one_in(random, 2) ? rng_size(random, size - 1) : rng_below(random, size);
    bytes[place] ^= (uint8_t)(1U << rng_below(random, 8));
}

static void damage(rng *random, forged_batch *self, fwy_tile *tile)
{
    uint8_t *const bytes = self->packed + tile->offset;
    const uint32_t change = 1 + (uint32_t)rng_size(random, 300);
    switch (tile->is_stored || tile->size == 0 ? 0 : rng_below(random, 10)) {
    case 0:
        tile->crc ^= 1U << rng_below(random, 32);
        break;
    case 1:
        tile->size -= (uint32_t)min_u64(change, tile->size);
        break;
    case 2:
        tile->size = (uint32_t)min_u64(tile->size + change, self->packed_size - tile->offset);
        break;
    case 3:
        tile->plain_size -= (uint32_t)min_u64(change, tile->plain_size);
        break;
    case 4:
        tile->plain_size = (uint32_t)min_u64(tile->plain_size + change, USUAL_TILE_SIZE);
        break;
    case 5: {
        const size_t start = rng_below(random, tile->size);
        rng_fill(random, bytes + start, tile->size - start, rng_one_in(random, 2) ? NULL : "\xff");
        break;
    }
    default:
        flip_bit(random, bytes, tile->size);
    }
}

static fwy_status decode_with_statuses(fwy_engine *engine, const forged_batch *self,
                                       fwy_input input, fwy_tile_status *statuses,
                                       fwy_buffer *output, const fwy_call *call)
{
    fwy_tiles_options options = {sizeof options};
    options.statuses = statuses;
    return fwy_decompress_tiles(engine, self->format, input, self->tiles + self->chosen.first,
                                self->chosen.count, &options, output, call);
}

static fwy_status decode_despite_damage(fwy_engine *engine, const void *context, fwy_input input,
                                        fwy_buffer *output, const fwy_call *call)
{
    fwy_tile_status statuses[MOST_TILES];
    return decode_with_statuses(engine, context, input, statuses, output, call);
}

/* A backend may overlook what its format's libraries do, but never a checksum. */
static bool may_overlook(const case_state *t, const forged_batch *self, const fwy_tile *tile,
                         fwy_tile_status fault, const uint8_t *plain)
{
    return !(t->is_exacting && self->format == FWY_TILE_FORMAT_DEFLATE) &&
           libraries_overlook((fwy_tiles_variant)self->format, (fwy_tile_verdict)fault) &&
           (!tile->has_crc || tile->crc == tile_crc(self->format, plain, tile->plain_size));
}

static bool zlib_takes(const forged_batch *self, const fwy_tile *tile)
{
    uint8_t plain[USUAL_TILE_SIZE];
    z_stream stream = {(Bytef *)self->packed + tile->offset, tile->size, .next_out = plain,
                       .avail_out = sizeof plain};
    const bool takes =
        inflateInit2(&stream, -MAX_WBITS) == Z_OK && inflate(&stream, Z_FINISH) == Z_STREAM_END;
    inflateEnd(&stream);
    return takes;
}

/* The reference reads DEFLATE as libdeflate does, and so takes some streams that RFC 1951 forbids.
 * A backend need take only what zlib takes too. The others are cut to nothing, which all refuse. */
static void drop_nonstandard_tiles(forged_batch *self, const fwy_tile_status *expected)
{
    for (size_t index = 0; index < self->count; index++) {
        fwy_tile *const tile = &self->tiles[index];
        if (expected[index] == FWY_TILE_OK && !tile->is_stored && !zlib_takes(self, tile))
            tile->size = 0;
    }
}

/* A tile whose fault is rightly overlooked is then given one that is not. */
static void compare_statuses(case_state *t, forged_batch *self)
{
    fwy_tile_status expected[MOST_TILES];
    fwy_tile_status statuses[MOST_TILES];
    const fwy_input input = fwy_from_memory(self->packed, self->packed_size);
    if (!case_ok(t, decode_with_statuses(t->reference, self, input, expected, t->expected, NULL)))
        return;
    if (self->format == FWY_TILE_FORMAT_DEFLATE && !t->is_exacting) {
        drop_nonstandard_tiles(self, expected);
        case_ok(t, decode_with_statuses(t->reference, self, input, expected, t->expected, NULL));
    }
    const fwy_call call = case_call(t);
    /* Whatever ends this call ends the next too, and that one can be narrowed. */
    if (decode_with_statuses(t->engine, self, input, statuses, t->expected, &call) != FWY_OK)
        return;
    const void *output;
    if (!case_ok(t, fwy_buffer_view(t->expected, &output, NULL)))
        return;
    const uint8_t *plain = output;
    for (size_t index = 0; index < self->count && !t->failed;
         plain += self->tiles[index++].plain_size) {
        fwy_tile *const tile = &self->tiles[index];
        if (statuses[index] == expected[index])
            continue;
        if (statuses[index] == FWY_TILE_OK && may_overlook(t, self, tile, expected[index], plain)) {
            tile->size = 0;
            continue;
        }
        case_describe_bytes(t, "tile", self->packed + self->tiles[index].offset,
                            self->tiles[index].size);
        case_fail(t, "a tile of %u plain bytes is \"%s\", but for the reference \"%s\"",
                  self->tiles[index].plain_size, fwy_tile_status_name(statuses[index]),
                  fwy_tile_status_name(expected[index]));
        /* The backend's latest job is the one that may be saved. */
        self->chosen = (case_parts){index, 1};
        decode_with_statuses(t->engine, self, input, statuses, t->expected, NULL);
    }
}

/* The mutation test. Some damage leaves a tile that decodes, which must then decode alike. */
static void damaged_tiles(case_state *t, forged_batch *self)
{
    for (size_t index = 0; index < 120; index++) {
        const forge_flaw flaw = index % 8 <= FLAW_SYMBOL ? index % 8 : FLAW_NONE;
        add_tile(t, self, rng_size(&t->random, index % 50 ? 3000 : USUAL_TILE_SIZE), flaw);
    }
    for (size_t index = 0; index < self->count; index++) {
        if (index % 8 > FLAW_SYMBOL)
            damage(&t->random, self, &self->tiles[index]);
    }
    case_describe(t, "%zu forged tiles, some of them damaged", self->count);
    compare_statuses(t, self);
    case_compare(t, decode_despite_damage, self, self->packed, self->packed_size);
    case_compare(t, decode_batch, self, self->packed, self->packed_size);
}

/* ---- Containers ----------------------------------------------------------------------------- */

static fwy_status decompress(fwy_engine *engine, const void *context, fwy_input input,
                             fwy_buffer *output, const fwy_call *call)
{
    (void)context;
    return fwy_decompress(engine, input, NULL, output, call);
}

static fwy_status open_stream(fwy_engine *engine, const void *context, fwy_stream **stream)
{
    (void)context;
    return fwy_decompress_stream_open(engine, NULL, stream);
}

/* Compresses the batch's plain bytes into its packed ones. */
static bool compress_batch(case_state *t, forged_batch *self)
{
    const fwy_compress_options options = {
        .struct_size = sizeof options,
        .container = self->format == FWY_TILE_FORMAT_DEFLATE    ? FWY_CONTAINER_BGZF
                     : self->format == FWY_TILE_FORMAT_GDEFLATE ? FWY_CONTAINER_GDEFLATE
                                                                : FWY_CONTAINER_CGPU,
        .level = (int)rng_below(&t->random, 8) + FWY_COMPRESS_STORE,
    };
    fwy_buffer *packed;
    if (!case_ok(t, fwy_buffer_open_memory(self->packed, sizeof self->packed, &packed)))
        return false;
    const fwy_input plain = fwy_from_memory(self->plain, self->plain_size);
    const bool is_made = case_ok(t, fwy_compress(t->reference, plain, &options, packed, NULL));
    self->packed_size = fwy_buffer_size(packed);
    fwy_buffer_close(packed);
    return is_made;
}

static void containers(case_state *t, forged_batch *self)
{
    for (unsigned piece = 0; piece < (t->round + 1) % 8; piece++)
        add_tile(t, self, rng_between(&t->random, 0, USUAL_TILE_SIZE), FLAW_NONE);
    t->parts = NULL;
    if (!compress_batch(t, self))
        return;
    case_expect(t, decompress, NULL, self->packed, self->packed_size, self->plain,
                self->plain_size);
    case_compare_stream(t, decompress, open_stream, NULL, self->packed, self->packed_size);

    flip_bit(&t->random, self->packed, self->packed_size);
    case_compare(t, decompress, NULL, self->packed, self->packed_size);
    case_compare_stream(t, decompress, open_stream, NULL, self->packed,
                        rng_below(&t->random, self->packed_size));
}

/* ---- The cases ------------------------------------------------------------------------------ */

typedef struct tile_case {
    fwy_tile_format format;
    void (*run)(case_state *t, forged_batch *self);
} tile_case;

/* Runs a round of the tile_case in the case's parameters, on an empty batch. */
static void with_batch(case_state *t)
{
    const tile_case *const chosen = t->parameters;
    forged_batch *const self = case_allocate(t, sizeof *self);
    if (!self)
        return;
    self->format = chosen->format;
    self->count = self->plain_size = self->packed_size = 0;
    self->chosen = (case_parts){0};
    t->parts = &self->chosen;
    chosen->run(t, self);
    t->parts = NULL;
    free(self);
}

// clang-format off
#define CASE(name, format, run, rounds, flags) \
    {name, with_batch, rounds, flags, &(const tile_case){format, run}}
#define FORMAT_CASES(name, format)                             \
    CASE(name "-random", format, random_tiles, 16, 0),         \
    CASE(name "-boundaries", format, boundary_sizes, 0, 0),    \
    CASE(name "-many", format, many_tiles, 0, 0),              \
    CASE(name "-damaged", format, damaged_tiles, 4, 0),        \
    CASE(name "-limits", format, largest_tile, 0, CASE_LARGE), \
    CASE(name "-huge-job", format, huge_batch, 0, CASE_LARGE)
// clang-format on

const conformance_case tiles_cases[] = {
    FORMAT_CASES("crush-v1", FWY_TILE_FORMAT_CRUSH_V1),
    FORMAT_CASES("crush-v2", FWY_TILE_FORMAT_CRUSH_V2),
    FORMAT_CASES("gdeflate", FWY_TILE_FORMAT_GDEFLATE),
    FORMAT_CASES("deflate", FWY_TILE_FORMAT_DEFLATE),
    FORMAT_CASES("zstd", FWY_TILE_FORMAT_ZSTD),
    FORMAT_CASES("lz4", FWY_TILE_FORMAT_LZ4),
    FORMAT_CASES("snappy", FWY_TILE_FORMAT_SNAPPY),
    CASE("cgpu-files", FWY_TILE_FORMAT_CRUSH_V2, containers, 8, 0),
    CASE("gdeflate-files", FWY_TILE_FORMAT_GDEFLATE, containers, 8, 0),
    CASE("bgzf-files", FWY_TILE_FORMAT_DEFLATE, containers, 8, 0),
    {0},
};
