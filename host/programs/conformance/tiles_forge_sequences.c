/* Forges LZ4 and Snappy from random sequences, in every spelling that each allows. For zstd the
 * same bytes go through libzstd, under random settings and cut into random blocks. */
#include <zstd.h>

#include "programs/conformance/tiles_forge.h"
#include "support/lz_format.h"

#define SNAPPY_LONGEST_COPY 64
#define SNAPPY_NEAR_LENGTHS 8
#define SNAPPY_NEAR_REACH 2048

typedef struct forged_sequence {
    const uint8_t *literals;
    uint32_t literal_count;
    uint32_t match_length;
    uint32_t distance;
} forged_sequence;

typedef struct sequence_forge {
    rng *random;
    const forge_order *order;
    bool is_flawed; /* the next match reaches before the tile, or has no distance */
    unsigned letters;
    uint32_t most_literals;
    uint32_t longest;
    uint32_t farthest;
    uint32_t produced;
    uint32_t distances[2]; /* the latest, for zstd to repeat */
    uint8_t *next;
} sequence_forge;

/* Makes the next plain bytes. It keeps to LZ4's margins in every format, unless `is_free`. */
static forged_sequence next_sequence(sequence_forge *self, bool is_free)
{
    rng *const random = self->random;
    uint8_t *const plain = self->order->plain;
    const uint32_t size = self->order->plain_size;
    uint32_t start =
        self->produced + (uint32_t)rng_size(random, self->most_literals) + !self->produced;
    if (start + (is_free ? 1 : LZ4_MATCH_START_MARGIN) > size)
        start = size;
    forged_sequence made = {plain + self->produced, start - self->produced};
    while (self->produced < start)
        plain[self->produced++] = (uint8_t)(rng_size(random, self->letters) * 167);
    if (start == size)
        return made;

    made.match_length =
        (uint32_t)min_u64((is_free ? 1 : LZ4_MIN_MATCH) + rng_size(random, self->longest),
                          size - start - (is_free ? 0 : LZ4_MATCH_END_MARGIN));
    const uint32_t reach = (uint32_t)min_u64(start, self->farthest);
    made.distance = rng_one_in(random, 4)    ? self->distances[rng_below(random, 2)]
                    : rng_one_in(random, 16) ? reach
                                             : 1 + (uint32_t)rng_size(random, reach - 1);
    self->distances[1] = self->distances[0];
    self->distances[0] = made.distance;
    for (; self->produced < start + made.match_length; self->produced++)
        plain[self->produced] = plain[self->produced - made.distance];
    if (self->is_flawed)
        made.distance = self->order->flaw == FLAW_DISTANCE ? start + 1 : 0;
    self->is_flawed = false;
    return made;
}

static void put_number(sequence_forge *self, uint32_t value, size_t size)
{
    self->next = mempcpy(self->next, &value, size);
}

static void put_lz4_length(sequence_forge *self, uint32_t length)
{
    if (length < LZ4_LENGTH_GOES_ON)
        return;
    for (length -= LZ4_LENGTH_GOES_ON; length >= LZ4_BYTE_GOES_ON; length -= LZ4_BYTE_GOES_ON)
        *self->next++ = LZ4_BYTE_GOES_ON;
    *self->next++ = (uint8_t)length;
}

static void forge_lz4(sequence_forge *self)
{
    for (;;) {
        const forged_sequence made = next_sequence(self, false);
        const uint32_t extra = made.match_length ? made.match_length - LZ4_MIN_MATCH : 0;
        *self->next++ =
            (uint8_t)(min_u64(made.literal_count, LZ4_LENGTH_GOES_ON) << LZ4_LENGTH_BITS |
                      min_u64(extra, LZ4_LENGTH_GOES_ON));
        put_lz4_length(self, made.literal_count);
        self->next = mempcpy(self->next, made.literals, made.literal_count);
        if (made.match_length == 0)
            return;
        put_number(self, made.distance, LZ4_DISTANCE_SIZE);
        put_lz4_length(self, extra);
    }
}

static void put_snappy_literals(sequence_forge *self, const uint8_t *literals, uint32_t count)
{
    const uint32_t value = count - 1;
    uint32_t size =
        value < SNAPPY_LONG_LITERALS ? 0 : 1 + (value > UINT8_MAX) + (value > UINT16_MAX);
    if (rng_one_in(self->random, 32))
        size = (uint32_t)rng_between(self->random, size, sizeof value);
    *self->next++ = (uint8_t)((size ? SNAPPY_LONG_LITERALS + size - 1 : value) << SNAPPY_KIND_BITS);
    put_number(self, value, size);
    self->next = mempcpy(self->next, literals, count);
}

static void put_snappy_copy(sequence_forge *self, uint32_t length, uint32_t distance)
{
    const uint32_t extra = length - SNAPPY_MIN_NEAR_COPY;
    if (extra < SNAPPY_NEAR_LENGTHS && distance < SNAPPY_NEAR_REACH &&
        !rng_one_in(self->random, 32)) {
        *self->next++ =
            (uint8_t)((distance >> 8 << 3 | extra) << SNAPPY_KIND_BITS | SNAPPY_NEAR_COPY);
        put_number(self, distance, 1);
        return;
    }
    const bool is_far = distance > UINT16_MAX || rng_one_in(self->random, 32);
    *self->next++ =
        (uint8_t)((length - 1) << SNAPPY_KIND_BITS | (is_far ? SNAPPY_FAR_COPY : SNAPPY_COPY));
    put_number(self, distance, is_far ? sizeof(uint32_t) : sizeof(uint16_t));
}

static void forge_snappy(sequence_forge *self)
{
    uint32_t size = self->order->plain_size;
    for (; size >= 0x80; size >>= 7)
        *self->next++ = (uint8_t)(size | 0x80);
    *self->next++ = (uint8_t)size;
    while (self->produced < self->order->plain_size) {
        forged_sequence made = next_sequence(self, true);
        if (made.literal_count > 0)
            put_snappy_literals(self, made.literals, made.literal_count);
        for (uint32_t length; made.match_length > 0; made.match_length -= length) {
            length = (uint32_t)min_u64(made.match_length, SNAPPY_LONGEST_COPY);
            put_snappy_copy(self, length, made.distance);
        }
    }
}

static void forge_zstd(sequence_forge *self)
{
    static const int levels[] = {-3, 1, 3, 3, 5, 7, 13, 16};
    rng *const random = self->random;
    const size_t size = self->order->plain_size;
    while (self->produced < size)
        next_sequence(self, true);

    ZSTD_CCtx *const context = ZSTD_createCCtx();
    if (!context)
        return;
    ZSTD_CCtx_setPledgedSrcSize(context, size);
    ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel,
                           levels[rng_below(random, COUNT_OF(levels))]);
    ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, rng_one_in(random, 2));
    ZSTD_CCtx_setParameter(context, ZSTD_c_contentSizeFlag, rng_one_in(random, 2));
    ZSTD_CCtx_setParameter(context, ZSTD_c_windowLog,
                           rng_one_in(random, 4) ? (int)rng_between(random, 10, 17) : 0);
    const size_t longest_block = rng_one_in(random, 2) ? size : size / 8 + 100;
    ZSTD_outBuffer packed = {self->next, FORGE_ROOM(size)};
    ZSTD_inBuffer plain = {self->order->plain};
    do {
        plain.size = min_u64(plain.pos + longest_block - rng_size(random, longest_block), size);
        ZSTD_compressStream2(context, &packed, &plain,
                             plain.size < size ? ZSTD_e_flush : ZSTD_e_end);
    } while (plain.size < size);
    ZSTD_freeCCtx(context);
    self->next += packed.pos;
}

size_t forge_sequences(rng *random, const forge_order *order)
{
    static const uint32_t spans[] = {0, 3, 3, 20, 20, 300, 1000, FORGE_MAX_PLAIN_SIZE};
    const uint32_t farthest = order->format == FWY_TILE_FORMAT_LZ4 ? UINT16_MAX : UINT32_MAX;
    sequence_forge self = {random, order, order->flaw != FLAW_NONE, .distances = {1, 1},
                           .next = order->packed};
    self.letters = (unsigned)rng_size(random, 1024);
    self.most_literals = spans[rng_below(random, COUNT_OF(spans))];
    self.longest = spans[rng_below(random, COUNT_OF(spans))];
    self.farthest = rng_one_in(random, 4) ? (uint32_t)rng_between(random, 1, 300) : farthest;
    /* A copy of a byte or two may take five. */
    self.longest += order->format == FWY_TILE_FORMAT_SNAPPY ? 3 : 0;
    if (order->format == FWY_TILE_FORMAT_LZ4)
        forge_lz4(&self);
    else if (order->format == FWY_TILE_FORMAT_SNAPPY)
        forge_snappy(&self);
    else
        forge_zstd(&self);
    return (size_t)(self.next - order->packed);
}
