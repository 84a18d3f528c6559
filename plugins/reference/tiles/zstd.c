/* A zstd frame, as RFC 8878 section 3 describes it. */
#include <xxhash.h>

#include "reference/tiles/zstd_codes.h"
#include "support/util.h"

typedef struct zstd_frame {
    bitwise_decoder *tile;
    uint64_t block_limit;

    /* These last from block to block. */
    literal_code code;
    fse_table tables[ZSTD_FIELDS];
    uint32_t recent[ZSTD_RECENT_OFFSETS];

    /* A block's literals wait at the end of the tile, where nothing overtakes them. */
    uint32_t next_literal;
} zstd_frame;

/* ---- Literals ------------------------------------------------------------------------------- */

static void decode_streams(zstd_frame *self, unsigned stream_count, uint32_t end, uint8_t *literals,
                           uint32_t count)
{
    bitwise_decoder *const tile = self->tile;
    uint32_t sizes[ZSTD_LITERAL_STREAMS] = {0};
    for (unsigned index = 0; index + 1 < stream_count; index++)
        sizes[index] = (uint32_t)read_number(tile, sizeof(uint16_t));
    const uint32_t share = (uint32_t)divide_up(count, stream_count);
    for (unsigned index = 0; index < stream_count && is_undamaged(tile); index++) {
        const bool is_last = index + 1 == stream_count;
        backward_stream stream = open_stream(tile, is_last ? end : tile->cursor + sizes[index]);
        for (uint32_t at = index * share; at < (is_last ? count : (index + 1) * share); at++)
            literals[at] = take_literal(&self->code, &stream);
        close_stream(tile, &stream);
    }
}

static void read_literals(zstd_frame *self)
{
    static const uint8_t header_sizes[2][4] = {{1, 2, 1, 3}, {3, 3, 4, 5}};
    static const uint8_t count_widths[2][4] = {{5, 12, 5, 20}, {10, 10, 14, 18}};
    bitwise_decoder *const tile = self->tile;
    const uint64_t first = read_number(tile, 1);
    const unsigned type = first % 4;
    const unsigned form = first / 4 % 4;
    const bool is_coded = type >= ZSTD_COMPRESSED;
    const unsigned header_size = header_sizes[is_coded][form];
    const unsigned width = count_widths[is_coded][form];
    const uint64_t fields =
        (first | read_number(tile, header_size - 1) << 8) >> (header_size == 1 ? 3 : 4);
    const uint32_t count = (uint32_t)(fields % (1U << width));
    const uint32_t end = tile->cursor + (uint32_t)(fields >> width);
    if (count > tile->plain_size - tile->produced)
        reject(tile, FWY_VERDICT_TOO_LONG);
    if (is_coded && count < (form == 0 ? 1 : ZSTD_FEWEST_SPLIT_LITERALS))
        reject(tile, FWY_VERDICT_BAD_HEADER);
    if (type == ZSTD_COMPRESSED)
        read_literal_code(tile, &self->code);
    if (is_coded && !self->code.exists)
        reject(tile, FWY_VERDICT_BAD_CODE);
    if (!is_undamaged(tile))
        return;

    self->next_literal = tile->plain_size - count;
    uint8_t *const literals = tile->plain + self->next_literal;
    if (is_coded)
        decode_streams(self, form == 0 ? 1 : ZSTD_LITERAL_STREAMS, end, literals, count);
    if (type == ZSTD_RUN)
        memset(literals, (int)read_number(tile, 1), count);
    for (uint32_t at = 0; at < count && type == ZSTD_STORED; at++)
        literals[at] = (uint8_t)read_number(tile, 1);
}

static void put_literals(zstd_frame *self, uint32_t count)
{
    bitwise_decoder *const tile = self->tile;
    if (count > tile->plain_size - self->next_literal)
        reject(tile, FWY_VERDICT_BAD_SYMBOL);
    for (; count > 0 && is_undamaged(tile); count--)
        put_literal(tile, tile->plain[self->next_literal++]);
}

/* ---- Sequences ------------------------------------------------------------------------------ */

static void read_table(zstd_frame *self, unsigned field, unsigned mode, uint32_t end)
{
    static const int16_t predefined[ZSTD_FIELDS][ZSTD_MATCH_LENGTH_SYMBOLS] = {
        ZSTD_PREDEFINED_SHARES};
    static const unsigned symbol_counts[] = {ZSTD_LITERAL_LENGTH_SYMBOLS, ZSTD_OFFSET_SYMBOLS,
                                             ZSTD_MATCH_LENGTH_SYMBOLS};
    fse_table *const table = &self->tables[field];
    const unsigned symbols = symbol_counts[field];
    const bool is_offset = field == ZSTD_OFFSET;
    if (mode == ZSTD_TABLE_PREDEFINED) {
        build_fse(table, predefined[field], symbols,
                  is_offset ? ZSTD_PREDEFINED_OFFSET_LOG : ZSTD_PREDEFINED_LENGTH_LOG);
    } else if (mode == ZSTD_TABLE_ONE_SYMBOL) {
        const uint8_t symbol = (uint8_t)read_number(self->tile, 1);
        *table = (fse_table){.exists = symbol < symbols, .states = {{symbol}}};
    } else if (mode == ZSTD_TABLE_DESCRIBED) {
        read_fse(self->tile, end, symbols, is_offset ? ZSTD_MAX_OFFSET_LOG : ZSTD_MAX_LENGTH_LOG,
                 table);
    }
    if (!table->exists)
        reject(self->tile, FWY_VERDICT_BAD_CODE);
}

static uint32_t take_length(backward_stream *stream, const uint8_t *extra_bits, unsigned symbol)
{
    uint32_t length = take_bits(stream, extra_bits[symbol]);
    for (unsigned lower = 0; lower < symbol; lower++)
        length += 1U << extra_bits[lower];
    return length;
}

/* Turns an offset into a distance, which becomes the most recent. */
static uint32_t use_offset(uint32_t *recent, uint32_t offset, bool has_literals)
{
    unsigned dropped = ZSTD_RECENT_OFFSETS - 1;
    uint32_t distance = offset - ZSTD_RECENT_OFFSETS;
    if (offset == ZSTD_RECENT_OFFSETS && !has_literals) {
        distance = recent[0] - 1;
    } else if (offset <= ZSTD_RECENT_OFFSETS) {
        dropped = has_literals ? offset - 1 : offset;
        distance = recent[dropped];
    }
    memmove(recent + 1, recent, dropped * sizeof *recent);
    recent[0] = distance;
    return distance;
}

static void decode_sequences(zstd_frame *self, uint32_t count, uint32_t end)
{
    static const uint8_t literal_length_bits[] = {ZSTD_LITERAL_LENGTH_BITS};
    static const uint8_t match_length_bits[] = {ZSTD_MATCH_LENGTH_BITS};
    static const unsigned update_order[] = {ZSTD_LITERAL_LENGTH, ZSTD_MATCH_LENGTH, ZSTD_OFFSET};
    bitwise_decoder *const tile = self->tile;
    backward_stream stream = open_stream(tile, end);
    fse_state states[ZSTD_FIELDS];
    for (unsigned field = 0; field < ZSTD_FIELDS; field++)
        states[field] = first_state(&self->tables[field], &stream);

    for (; count > 0 && is_undamaged(tile); count--) {
        const unsigned offset_bits = states[ZSTD_OFFSET].symbol;
        const uint32_t offset = (1U << offset_bits) + take_bits(&stream, offset_bits);
        const uint32_t length = ZSTD_MIN_MATCH + take_length(&stream, match_length_bits,
                                                             states[ZSTD_MATCH_LENGTH].symbol);
        const uint32_t literal_count =
            take_length(&stream, literal_length_bits, states[ZSTD_LITERAL_LENGTH].symbol);
        for (unsigned index = 0; index < ZSTD_FIELDS && count > 1; index++) {
            const unsigned field = update_order[index];
            states[field] = next_state(&self->tables[field], states[field], &stream);
        }
        put_literals(self, literal_count);
        if (length > self->next_literal - tile->produced)
            reject(tile, FWY_VERDICT_TOO_LONG);
        copy_match(tile, length, use_offset(self->recent, offset, literal_count > 0));
    }
    close_stream(tile, &stream);
}

static void read_sequences(zstd_frame *self, uint32_t end)
{
    bitwise_decoder *const tile = self->tile;
    uint32_t count = (uint32_t)read_number(tile, 1);
    if (count == 0)
        return;
    if (count == UINT8_MAX)
        count = ZSTD_LONG_SEQUENCE_COUNT + (uint32_t)read_number(tile, sizeof(uint16_t));
    else if (count >= 128)
        count = (count - 128) << 8 | (uint32_t)read_number(tile, 1);
    const unsigned modes = (unsigned)read_number(tile, 1);
    if (count == 0 || modes % 4 != 0)
        reject(tile, FWY_VERDICT_BAD_HEADER);
    for (unsigned field = 0; field < ZSTD_FIELDS; field++)
        read_table(self, field, modes >> (6 - 2 * field) & 3, end);
    if (is_undamaged(tile))
        decode_sequences(self, count, end);
}

/* ---- Blocks and the frame ------------------------------------------------------------------- */

/* Returns whether it was the last. */
static bool decode_block(zstd_frame *self)
{
    bitwise_decoder *const tile = self->tile;
    const uint32_t header = (uint32_t)read_number(tile, ZSTD_BLOCK_HEADER_SIZE);
    const unsigned type = header / 2 % 4;
    const uint32_t size = header / 8;
    const uint32_t end = tile->cursor + size;
    const uint32_t start = tile->produced;
    if (size > self->block_limit || type == ZSTD_TREELESS) {
        reject(tile, FWY_VERDICT_BAD_HEADER);
    } else if (type == ZSTD_STORED) {
        copy_literals(tile, size);
    } else if (type == ZSTD_RUN) {
        const unsigned byte = (unsigned)read_number(tile, 1);
        for (uint32_t left = size; left > 0 && is_undamaged(tile); left--)
            put_literal(tile, byte);
    } else {
        read_literals(self);
        read_sequences(self, end);
        put_literals(self, tile->plain_size - self->next_literal);
        if (tile->cursor != end || tile->produced - start > self->block_limit)
            reject(tile, FWY_VERDICT_BAD_HEADER);
    }
    return header % 2;
}

/* Returns the flags. */
static unsigned read_header(zstd_frame *self)
{
    static const uint8_t dictionary_sizes[] = {0, 1, 2, 4};
    bitwise_decoder *const tile = self->tile;
    if (read_number(tile, ZSTD_MAGIC_SIZE) != ZSTD_FRAME_MAGIC)
        reject(tile, FWY_VERDICT_BAD_HEADER);
    const unsigned flags = (unsigned)read_number(tile, 1);
    const bool is_single = flags & ZSTD_IS_SINGLE_SEGMENT;
    uint64_t window = tile->plain_size;
    if (!is_single) {
        const unsigned code = (unsigned)read_number(tile, 1);
        window = KIB << code / 8;
        window += window / 8 * (code % 8);
    }
    if (read_number(tile, dictionary_sizes[flags % 4]) != 0 || flags & ZSTD_RESERVED_FLAG ||
        window > UINT64_C(1) << ZSTD_MAX_WINDOW_LOG)
        reject(tile, FWY_VERDICT_BAD_HEADER);
    self->block_limit = min_u64(window, ZSTD_MAX_BLOCK_SIZE);

    const unsigned width = 1U << flags / 64;
    if (width > 1 || is_single) {
        const uint64_t size = read_number(tile, width) + (width == 2 ? 256 : 0);
        if (size != tile->plain_size)
            reject(tile, size > tile->plain_size ? FWY_VERDICT_TOO_LONG : FWY_VERDICT_TOO_SHORT);
    }
    return flags;
}

void decode_zstd(bitwise_decoder *self)
{
    zstd_frame frame = {self, .recent = {ZSTD_FIRST_OFFSETS}};
    const unsigned flags = read_header(&frame);
    while (is_undamaged(self) && !decode_block(&frame))
        continue;
    if (flags & ZSTD_HAS_CHECKSUM && self->produced == self->plain_size &&
        read_number(self, ZSTD_CHECKSUM_SIZE) != (uint32_t)XXH64(self->plain, self->produced, 0))
        reject(self, FWY_VERDICT_BAD_CRC);
    if (self->produced == self->plain_size && self->cursor < self->packed_size)
        reject(self, FWY_VERDICT_TRAILING);
}
