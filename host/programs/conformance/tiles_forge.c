#include "programs/conformance/tiles_forge.h"

#include "support/packer.h"
#include "support/tile_crc.h"

#define MOST_BLOCKS 8
#define DEFLATE_WINDOW 32768
#define PRECODE_MAX_LENGTH 7

typedef struct lz_token {
    uint32_t length; /* 0 for a literal */
    uint32_t value;
    unsigned litlen_symbol;
    unsigned distance_symbol;
} lz_token;

/* Chooses tokens. A copy of one chooses the same again. */
typedef struct token_generator {
    rng random;
    fwy_tile_format format;
    forge_flaw flaw;
    bool is_for_zlib;
    unsigned letters;
    unsigned match_percent;
    uint32_t longest;
    uint32_t farthest;
    uint32_t produced;
} token_generator;

static token_generator generator_for(rng *random, const forge_order *order)
{
    const bool is_wide =
        order->format == FWY_TILE_FORMAT_GDEFLATE || order->format == FWY_TILE_FORMAT_CRUSH_V1;
    const uint32_t longest = is_wide && rng_one_in(random, 4) ? UINT16_MAX : MAX_MATCH;
    const uint32_t farthest = is_wide ? UINT16_MAX : DEFLATE_WINDOW;
    return (token_generator){
        .random = {rng_next(random)},
        .format = order->format,
        .flaw = order->flaw,
        .is_for_zlib = order->is_for_zlib,
        .letters = rng_one_in(random, 2) ? 256 : 1 + (unsigned)rng_size(random, 255),
        .match_percent = (unsigned)rng_below(random, 6) * 20,
        .longest = rng_one_in(random, 2) ? longest : (uint32_t)rng_between(random, MIN_MATCH, 20),
        .farthest = rng_one_in(random, 2) ? farthest : (uint32_t)rng_between(random, 1, 70),
    };
}

/* From `least` to `most`, and often one of those. */
static uint32_t pick(rng *random, uint32_t least, uint32_t most)
{
    const uint32_t offset = (uint32_t)rng_size(random, most - least);
    return rng_one_in(random, 8) ? most - offset : least + offset;
}

static void add_flaw(token_generator *self, lz_token *match)
{
    if (self->flaw == FLAW_DISTANCE && self->produced < DEFLATE_WINDOW) {
        match->value = self->produced + 1;
        match->distance_symbol = distance_symbol(match->value);
    } else if (self->flaw == FLAW_SYMBOL && self->format != FWY_TILE_FORMAT_CRUSH_V2) {
        match->litlen_symbol = LAST_LENGTH_SYMBOL + (unsigned)rng_between(&self->random, 1, 2);
    } else if (self->flaw == FLAW_SYMBOL) {
        match->distance_symbol = LAST_DISTANCE_SYMBOL + (unsigned)rng_between(&self->random, 1, 2);
    }
    self->flaw = FLAW_NONE;
}

static lz_token next_token(token_generator *self, uint32_t end)
{
    rng *const random = &self->random;
    const uint32_t room = (uint32_t)min_u64(end - self->produced, self->longest);
    lz_token next = {.value = (uint8_t)(rng_below(random, self->letters) * 167)};
    next.litlen_symbol = next.value;
    if (self->produced > 0 && room >= MIN_MATCH && rng_below(random, 100) < self->match_percent) {
        next.length = pick(random, MIN_MATCH, room);
        next.value = pick(random, 1, (uint32_t)min_u64(self->produced, self->farthest));
        const bool may_be_last =
            self->format == FWY_TILE_FORMAT_GDEFLATE || next.length == MAX_MATCH;
        next.litlen_symbol = next.length > MAX_MATCH || (may_be_last && rng_one_in(random, 3))
                                 ? LAST_LENGTH_SYMBOL
                                 : length_symbol(next.length);
        next.distance_symbol = distance_symbol(next.value);
        add_flaw(self, &next);
    }
    self->produced += next.length ? next.length : 1;
    return next;
}

/* Byte n of the token's text is at plain[n * stride]. */
static void decode_token(lz_token next, uint32_t start, uint8_t *plain, size_t stride)
{
    if (next.length == 0)
        plain[start * stride] = (uint8_t)next.value;
    for (size_t at = start; at < start + next.length; at++)
        plain[at * stride] = next.value <= at ? plain[(at - next.value) * stride] : 0;
}

static size_t forge_crush_v1(rng *random, const forge_order *order, unsigned streams)
{
    uint8_t *const tokens = order->packed + (size_t)streams * WORD_SIZE;
    uint8_t *next = tokens;
    token_generator generator = generator_for(random, order);
    for (unsigned stream = 0; stream < streams; stream++) {
        store_u32(order->packed + (size_t)stream * WORD_SIZE, (uint32_t)(next - tokens));
        const uint32_t share = crush_v1_share(order->plain_size, stream, streams);
        for (generator.produced = 0; generator.produced < share;) {
            const uint32_t start = generator.produced;
            const lz_token chosen = next_token(&generator, share);
            decode_token(chosen, start, order->plain + stream, streams);
            if (chosen.length == 0) {
                *next++ = CRUSH_V1_LITERAL;
                *next++ = (uint8_t)chosen.value;
                continue;
            }
            next[0] = CRUSH_V1_MATCH + (chosen.litlen_symbol > LAST_LENGTH_SYMBOL);
            store_u16(next + 1, (uint16_t)chosen.length);
            store_u16(next + 3, (uint16_t)chosen.value);
            next += CRUSH_V1_MATCH_SIZE;
        }
        *next++ = CRUSH_V1_END;
    }
    return (size_t)(next - order->packed);
}

/* Replaces each mark in `lengths` with a length, so that together they make a valid code. Leaves of
 * its tree are split at random, or deepest first. */
static void choose_lengths(rng *random, uint8_t *lengths, unsigned symbols, unsigned longest)
{
    unsigned used = 0;
    for (unsigned symbol = 0; symbol < symbols; symbol++)
        used += lengths[symbol];
    const bool is_lopsided = rng_one_in(random, 2);
    uint8_t leaves[LITLEN_SYMBOLS] = {1, 1};
    for (unsigned count = 2; count < used; count++) {
        size_t leaf = is_lopsided ? count - 1 : rng_below(random, count);
        while (leaves[leaf] == longest)
            leaf = rng_below(random, count);
        leaves[count] = ++leaves[leaf];
    }
    const bool is_shuffled = rng_one_in(random, 2);
    for (unsigned symbol = 0; symbol < symbols; symbol++) {
        if (lengths[symbol]) {
            const size_t leaf = is_shuffled ? rng_below(random, used) : used - 1;
            lengths[symbol] = leaves[leaf];
            leaves[leaf] = leaves[--used];
        }
    }
}

/* The fewest of `symbols` lengths, but at least `least`, that leave out only zeros; or more. */
static unsigned choose_count(rng *random, const uint8_t *lengths, unsigned least, unsigned symbols)
{
    unsigned count = symbols;
    while (count > least && lengths[count - 1] == 0)
        count--;
    return (unsigned)rng_between(random, count, symbols);
}

typedef struct precode_item {
    unsigned symbol;
    unsigned run;
} precode_item;

static precode_item choose_item(rng *random, const uint8_t *lengths, unsigned at, unsigned total)
{
    unsigned run = 1;
    while (at + run < total && lengths[at + run] == lengths[at])
        run++;
    const unsigned symbol = (unsigned)rng_between(random, REPEAT_PREVIOUS, REPEAT_ZERO_LONG);
    const symbol_range range = precode_range(symbol);
    const bool applies =
        symbol == REPEAT_PREVIOUS ? at > 0 && lengths[at - 1] == lengths[at] : lengths[at] == 0;
    if (!applies || run < range.base)
        return (precode_item){lengths[at], 1};
    return (precode_item){symbol,
                          (unsigned)min_u64(run, range.base + (1U << range.extra_bits) - 1)};
}

static void put_code_lengths(rng *random, packer *lanes, const uint8_t *litlen,
                             const uint8_t *distance, bool is_for_zlib)
{
    const unsigned litlen_count = choose_count(
        random, litlen, FIRST_LENGTH_SYMBOL, is_for_zlib ? LAST_LENGTH_SYMBOL + 1 : LITLEN_SYMBOLS);
    const unsigned distance_count = choose_count(
        random, distance, 1, is_for_zlib ? LAST_DISTANCE_SYMBOL + 1 : DISTANCE_SYMBOLS);
    uint8_t lengths[LITLEN_SYMBOLS + DISTANCE_SYMBOLS];
    memcpy(mempcpy(lengths, litlen, litlen_count), distance, distance_count);

    precode_item items[COUNT_OF(lengths)];
    uint8_t precode[PRECODE_SYMBOLS] = {0};
    size_t item_count = 0;
    for (unsigned at = 0; at < litlen_count + distance_count; at += items[item_count++].run) {
        items[item_count] = choose_item(random, lengths, at, litlen_count + distance_count);
        precode[items[item_count].symbol] = 1;
    }
    choose_lengths(random, precode, PRECODE_SYMBOLS, PRECODE_MAX_LENGTH);
    step codewords[PRECODE_SYMBOLS];
    assign_codewords(precode, PRECODE_SYMBOLS, codewords);

    uint8_t ordered[] = {PRECODE_ORDER};
    for (size_t place = 0; place < PRECODE_SYMBOLS; place++)
        ordered[place] = precode[ordered[place]];
    const code_counts least = code_counts_of(0);
    const unsigned precode_count = choose_count(random, ordered, least.precode, PRECODE_SYMBOLS);
    packer_put(lanes, 0,
               (step){(litlen_count - least.litlen) | (distance_count - least.distance) << 5 |
                          (precode_count - least.precode) << 10,
                      CODE_COUNTS_BITS});
    for (size_t place = 0; place < precode_count; place++)
        packer_put(lanes, place, (step){ordered[place], PRECODE_LENGTH_BITS});
    for (size_t lane = 0; lane < item_count; lane++) {
        const precode_item item = items[lane];
        packer_put(lanes, lane,
                   spell_value(codewords[item.symbol], precode_range(item.symbol), item.run));
    }
}

typedef struct block_codes {
    uint8_t litlen[LITLEN_SYMBOLS];
    uint8_t distance[DISTANCE_SYMBOLS];
} block_codes;

static block_codes fixed_codes(unsigned litlen_symbols)
{
    block_codes codes = {0};
    for (unsigned symbol = 0; symbol < litlen_symbols; symbol++)
        codes.litlen[symbol] = (uint8_t)fixed_code_length(symbol);
    memset(codes.distance, FIXED_DISTANCE_BITS, DISTANCE_SYMBOLS);
    return codes;
}

/* Codes for just the symbols that this copy of the generator uses on its way to `end`. */
static block_codes dynamic_codes(rng *random, token_generator copy, uint32_t end)
{
    block_codes codes = {.litlen[END_SYMBOL] = 1};
    while (copy.produced < end) {
        const lz_token next = next_token(&copy, end);
        codes.litlen[next.litlen_symbol] = 1;
        codes.distance[next.distance_symbol] |= next.length != 0;
    }
    choose_lengths(random, codes.litlen, LITLEN_SYMBOLS, MAX_CODE_LENGTH);
    choose_lengths(random, codes.distance, DISTANCE_SYMBOLS, MAX_CODE_LENGTH);
    return codes;
}

static void put_body(token_generator *generator, uint32_t end, const block_codes *codes,
                     packer *lanes, uint8_t *plain)
{
    step litlen[LITLEN_SYMBOLS];
    step distance[DISTANCE_SYMBOLS];
    assign_codewords(codes->litlen, LITLEN_SYMBOLS, litlen);
    assign_codewords(codes->distance, DISTANCE_SYMBOLS, distance);
    while (generator->produced < end) {
        const uint32_t start = generator->produced;
        const lz_token next = next_token(generator, end);
        decode_token(next, start, plain, 1);
        step first = litlen[next.litlen_symbol];
        step second = {0};
        if (next.length != 0 && next.litlen_symbol <= LAST_LENGTH_SYMBOL)
            first = spell_value(first,
                                length_range(next.litlen_symbol, lanes->layout == LAYOUT_GDEFLATE),
                                next.length);
        if (next.length != 0)
            second = spell_value(distance[next.distance_symbol],
                                 distance_range(distance_symbol(next.value)), next.value);
        packer_put_token(lanes, first, second);
    }
    packer_end_body(lanes, litlen[END_SYMBOL]);
}

static void put_block(rng *random, token_generator *generator, uint32_t end, bool is_final,
                      packer *lanes, uint8_t *plain)
{
    const uint32_t size = end - generator->produced;
    unsigned type = (unsigned)rng_between(random, size > UINT16_MAX, BLOCK_DYNAMIC + 1);
    type = (unsigned)min_u64(type, BLOCK_DYNAMIC);
    packer_put(lanes, 0, (step){type << 1 | is_final, BLOCK_HEADER_BITS});
    if (type == BLOCK_STORED) {
        rng_fill(random, plain + generator->produced, size, NULL);
        packer_put_stored(lanes, plain + generator->produced, (uint16_t)size);
        generator->produced = end;
        return;
    }
    const block_codes codes =
        type == BLOCK_FIXED ? fixed_codes(LITLEN_SYMBOLS) : dynamic_codes(random, *generator, end);
    if (type == BLOCK_DYNAMIC)
        put_code_lengths(random, lanes, codes.litlen, codes.distance, generator->is_for_zlib);
    put_body(generator, end, &codes, lanes, plain);
}

static size_t forge_in_lanes(rng *random, const forge_order *order)
{
    static const layout layouts[] = {[FWY_TILE_FORMAT_CRUSH_V2] = LAYOUT_CRUSH_V2,
                                     [FWY_TILE_FORMAT_GDEFLATE] = LAYOUT_GDEFLATE,
                                     [FWY_TILE_FORMAT_DEFLATE] = LAYOUT_DEFLATE};
    packer lanes;
    packer_open(&lanes, layouts[order->format], order->packed, FORGE_ROOM(order->plain_size));
    token_generator generator = generator_for(random, order);
    if (order->format == FWY_TILE_FORMAT_CRUSH_V2) {
        const block_codes codes = fixed_codes(CRUSH_V2_SYMBOLS);
        packer_put(&lanes, 0, (step){BLOCK_FIXED << 1 | 1, BLOCK_HEADER_BITS});
        put_body(&generator, order->plain_size, &codes, &lanes, order->plain);
        return packer_close(&lanes);
    }
    const uint32_t blocks = rng_one_in(random, 3) ? pick(random, 2, MOST_BLOCKS) : 1;
    for (uint32_t left = blocks; left > 0; left--) {
        const uint32_t end =
            left == 1 ? order->plain_size : pick(random, generator.produced, order->plain_size);
        put_block(random, &generator, end, left == 1, &lanes, order->plain);
    }
    return packer_close(&lanes);
}

fwy_tile forge_tile(rng *random, const forge_order *order)
{
    fwy_tile tile = {.plain_size = order->plain_size, .has_crc = true};
    if (order->format == FWY_TILE_FORMAT_CRUSH_V1) {
        tile.sub_streams = rng_one_in(random, 2) ? LANES : (uint16_t)pick(random, 1, UINT8_MAX);
        tile.size = (uint32_t)forge_crush_v1(random, order, tile.sub_streams);
    } else if (order->format >= FWY_TILE_FORMAT_ZSTD) {
        tile.size = (uint32_t)forge_sequences(random, order);
    } else {
        tile.size = (uint32_t)forge_in_lanes(random, order);
    }
    tile.crc = tile_crc(order->format, order->plain, order->plain_size);
    return tile;
}
