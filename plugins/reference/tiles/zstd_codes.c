#include "reference/tiles/zstd_codes.h"

/* How many bits it takes to write a number. */
static unsigned bit_width(uint32_t value)
{
    unsigned width = 0;
    for (; value > 0; value /= 2)
        width++;
    return width;
}

backward_stream open_stream(bitwise_decoder *self, uint32_t end)
{
    if (end <= self->cursor || end > self->packed_size)
        reject(self, FWY_VERDICT_TRUNCATED);
    else if (self->packed[end - 1] == 0)
        reject(self, FWY_VERDICT_BAD_HEADER);
    if (!is_undamaged(self))
        return (backward_stream){0};
    const backward_stream stream = {self->packed + self->cursor,
                                    8 * (int64_t)(end - 1 - self->cursor) +
                                        bit_width(self->packed[end - 1]) - 1};
    self->cursor = end;
    return stream;
}

uint32_t take_bits(backward_stream *stream, unsigned count)
{
    uint32_t value = 0;
    for (; count > 0; count--) {
        const int64_t place = --stream->left;
        value = 2 * value + (place >= 0 && stream->data[place / 8] >> place % 8 & 1);
    }
    return value;
}

void close_stream(bitwise_decoder *self, const backward_stream *stream)
{
    if (stream->left != 0)
        reject(self, stream->left < 0 ? FWY_VERDICT_TRUNCATED : FWY_VERDICT_TRAILING);
}

/* ---- FSE ------------------------------------------------------------------------------------ */

/* A symbol's states divide the table among them. If they cannot do so evenly, the first ones take
 * parts of twice the size, which lie after those of the others. */
static void link_states(fse_table *table, unsigned symbol, unsigned share)
{
    const unsigned size = 1U << table->log;
    const unsigned bits = table->log - bit_width(share - 1);
    const unsigned doubled = (size >> bits) - share;
    unsigned index = 0;
    for (fse_state *state = table->states; state < table->states + size; state++) {
        if (state->symbol != symbol)
            continue;
        const bool is_doubled = index < doubled;
        state->bits = (uint8_t)(bits + is_doubled);
        state->base =
            (uint16_t)((is_doubled ? share - doubled + 2 * index : index - doubled) << bits);
        index++;
    }
}

void build_fse(fse_table *table, const int16_t *shares, unsigned symbols, unsigned log)
{
    const unsigned size = 1U << log;
    table->exists = true;
    table->log = log;
    unsigned first_rare = size;
    for (unsigned symbol = 0; symbol < symbols; symbol++) {
        if (shares[symbol] == -1)
            table->states[--first_rare].symbol = (uint8_t)symbol;
    }
    unsigned step = 0;
    for (unsigned symbol = 0; symbol < symbols; symbol++) {
        for (int placed = 0; placed < shares[symbol]; step++) {
            const unsigned place = step * (size / 2 + size / 8 + 3) % size;
            if (place < first_rare) {
                table->states[place].symbol = (uint8_t)symbol;
                placed++;
            }
        }
    }
    for (unsigned symbol = 0; symbol < symbols; symbol++) {
        if (shares[symbol] != 0)
            link_states(table, symbol, shares[symbol] == -1 ? 1 : (unsigned)shares[symbol]);
    }
}

/* A description is read forwards, from the low bit of each byte. */
typedef struct forward_stream {
    bitwise_decoder *tile;
    unsigned byte;
    unsigned bits_left;
} forward_stream;

static unsigned read_field(forward_stream *stream, unsigned count)
{
    unsigned value = 0;
    for (unsigned bit = 0; bit < count; bit++, stream->bits_left--) {
        if (stream->bits_left == 0) {
            stream->byte = (unsigned)read_number(stream->tile, 1);
            stream->bits_left = 8;
        }
        value |= (stream->byte >> (8 - stream->bits_left) & 1) << bit;
    }
    return value;
}

/* From 0 to `most`. As many of the lowest as can do without their top bit. */
static unsigned read_bounded(forward_stream *stream, unsigned most)
{
    const unsigned width = bit_width(most / 2);
    const unsigned half = 1U << width;
    const unsigned spare = 2 * half - 1 - most;
    const unsigned value = read_field(stream, width);
    return value >= spare && read_field(stream, 1) ? value + half - spare : value;
}

void read_fse(bitwise_decoder *self, uint32_t end, unsigned symbols, unsigned max_log,
              fse_table *table)
{
    forward_stream stream = {self};
    const unsigned log = ZSTD_MIN_TABLE_LOG + read_field(&stream, 4);
    int16_t shares[ZSTD_MATCH_LENGTH_SYMBOLS] = {0};
    unsigned left = 1U << log;
    for (unsigned symbol = 0; log <= max_log && left > 0 && symbol < symbols; symbol++) {
        const int share = (int)read_bounded(&stream, left + 1) - 1;
        shares[symbol] = (int16_t)share;
        left -= share == -1 ? 1 : (unsigned)share;
        for (unsigned zeros = share == 0 ? 3 : 0; zeros == 3; symbol += zeros)
            zeros = read_field(&stream, 2);
    }
    if (left > 0 || self->cursor > end)
        reject(self, FWY_VERDICT_BAD_CODE);
    if (is_undamaged(self))
        build_fse(table, shares, symbols, log);
}

fse_state first_state(const fse_table *table, backward_stream *stream)
{
    return table->states[take_bits(stream, table->log)];
}

fse_state next_state(const fse_table *table, fse_state state, backward_stream *stream)
{
    return table->states[state.base + take_bits(stream, state.bits)];
}

/* ---- Huffman -------------------------------------------------------------------------------- */

/* Each gives the weights of all literals but the last, and returns how many. */

static unsigned read_direct_weights(bitwise_decoder *self, unsigned count, uint8_t *weights)
{
    for (unsigned symbol = 0; symbol < count; symbol += 2) {
        const unsigned byte = (unsigned)read_number(self, 1);
        weights[symbol] = (uint8_t)(byte >> 4);
        weights[symbol + 1] = byte & 15;
    }
    return count;
}

static unsigned read_coded_weights(bitwise_decoder *self, uint32_t end, uint8_t *weights)
{
    fse_table table = {0};
    read_fse(self, end, ZSTD_MAX_CODE_BITS + 1, ZSTD_MAX_WEIGHT_LOG, &table);
    backward_stream stream = open_stream(self, end);
    fse_state states[2];
    states[0] = first_state(&table, &stream);
    states[1] = first_state(&table, &stream);
    for (unsigned symbol = 0; symbol + 2 < ZSTD_LITERAL_SYMBOLS && stream.left >= 0; symbol++) {
        weights[symbol] = states[symbol % 2].symbol;
        states[symbol % 2] = next_state(&table, states[symbol % 2], &stream);
        if (stream.left < 0) {
            weights[symbol + 1] = states[(symbol + 1) % 2].symbol;
            return symbol + 2;
        }
    }
    return 0;
}

void read_literal_code(bitwise_decoder *self, literal_code *code)
{
    uint8_t weights[ZSTD_LITERAL_SYMBOLS] = {0};
    const unsigned header = (unsigned)read_number(self, 1);
    const unsigned last =
        header < ZSTD_DIRECT_WEIGHTS
            ? read_coded_weights(self, self->cursor + header, weights)
            : read_direct_weights(self, header - ZSTD_DIRECT_WEIGHTS + 1, weights);
    uint32_t total = 0;
    bool has_longest = false;
    for (unsigned symbol = 0; symbol < last; symbol++) {
        total += weights[symbol] ? 1U << (weights[symbol] - 1) : 0;
        has_longest |= weights[symbol] == 1;
    }
    /* The last weight brings the total to a power of two. */
    const unsigned longest = bit_width(total);
    const uint32_t rest = (1U << longest) - total;
    weights[last] = (uint8_t)bit_width(rest);
    if (!has_longest || longest > ZSTD_MAX_CODE_BITS || (rest & (rest - 1)) != 0)
        reject(self, FWY_VERDICT_BAD_CODE);
    if (!is_undamaged(self))
        return;

    code->exists = true;
    unsigned codeword = 0;
    for (unsigned length = longest; length > 0; length--, codeword /= 2) {
        code->first[length] = (uint16_t)codeword;
        for (unsigned symbol = 0; symbol <= last; symbol++) {
            if (weights[symbol] == longest + 1 - length)
                code->symbols[length][codeword++ - code->first[length]] = (uint8_t)symbol;
        }
    }
}

uint8_t take_literal(const literal_code *code, backward_stream *stream)
{
    unsigned length = 0;
    unsigned codeword = 0;
    do
        codeword = 2 * codeword + take_bits(stream, 1);
    while (codeword < code->first[++length]);
    return code->symbols[length][codeword - code->first[length]];
}
