/* Everything but the bulk of the tokens, an item at a time and with every check. The cursor changes
 * only when an item is whole, valid and has room. */
#include "algorithms/tiles/inflate_cursor.h"

#include <stdlib.h>

bool member_ends_add(member_ends *self, member_end added)
{
    if (self->count == self->capacity) {
        const size_t capacity = max_u64(2 * self->capacity, 64);
        member_end *const list = realloc(self->list, capacity * sizeof *list);
        if (!list)
            return false;
        self->list = list;
        self->capacity = capacity;
    }
    self->list[self->count++] = added;
    return true;
}

void cursor_begin(inflate_cursor *self, const fwy_job *job, packed_bits packed)
{
    const fwy_span *const window = &job->inputs[FWY_INFLATE_IN_WINDOW];
    self->wrapper = ((const fwy_inflate_params *)job->params)->wrapper;
    self->packed = packed;
    self->place = *(const fwy_inflate_place *)fwy_span_data(&job->inputs[FWY_INFLATE_IN_PLACE]);
    self->first_bit = self->place.bit / 8 * 8;
    self->room = job->outputs[0].length;
    self->member_start = -(int64_t)window->length;
    self->window_end = (const uint8_t *)fwy_span_data(window) + window->length;
}

void cursor_jump(inflate_cursor *self, const fwy_inflate_place *place)
{
    if (memcmp(self->place.lengths, place->lengths, sizeof place->lengths) != 0)
        self->has_tables = self->has_fixed_tables = false;
    self->place = *place;
}

/* In bits from the start of the input. */
static uint64_t position_of(const inflate_cursor *self)
{
    return self->place.bit - self->first_bit;
}

static bool is_within_input(const inflate_cursor *self, uint64_t position)
{
    return position <= 8 * self->packed.size;
}

void cursor_end_block(inflate_cursor *self)
{
    fwy_inflate_place *const place = &self->place;
    place->phase = place->is_final ? FWY_INFLATE_TRAILER : FWY_INFLATE_BLOCK;
    if (place->is_final)
        place->bit = round_up(place->bit, 8);
}

static cursor_outcome open_stored_block(inflate_cursor *self, bool is_final)
{
    const uint64_t start = round_up(position_of(self) + BLOCK_HEADER_BITS, 8);
    const uint64_t end = start + 2 * STORED_LENGTH_BITS;
    const uint64_t sizes = peek_bits(self->packed, start);
    if (!is_within_input(self, end) || (uint16_t)(sizes ^ sizes >> 16) != UINT16_MAX)
        return CURSOR_IS_STUCK;
    self->place.bit = self->first_bit + end;
    self->place.is_final = is_final;
    self->place.stored_left = (uint16_t)sizes;
    self->place.phase = FWY_INFLATE_STORED;
    if (self->place.stored_left == 0)
        cursor_end_block(self);
    return CURSOR_GOES_ON;
}

/* The tables are left as they were if the lengths are invalid. */
static bool change_codes(inflate_cursor *self, const uint8_t *lengths, uint64_t position)
{
    const bool is_same = memcmp(lengths, self->place.lengths, CODE_LENGTH_COUNT) == 0;
    if (!(is_same && self->has_tables) && !build_inflate_tables(&self->tables, lengths))
        return false;
    self->has_tables = true;
    if (!is_same) {
        memcpy(self->place.lengths, lengths, CODE_LENGTH_COUNT);
        self->place.codes_bit = self->first_bit + position;
    }
    return true;
}

static cursor_outcome open_block(inflate_cursor *self)
{
    uint64_t position = position_of(self);
    const uint64_t header = lowest_bits(peek_bits(self->packed, position), BLOCK_HEADER_BITS);
    const uint64_t type = header >> 1;
    if (type == BLOCK_STORED)
        return open_stored_block(self, header & 1);

    position += BLOCK_HEADER_BITS;
    uint8_t lengths[CODE_LENGTH_COUNT];
    const bool needs_codes = type != BLOCK_FIXED || !self->has_fixed_tables;
    if (type == BLOCK_FIXED && needs_codes)
        list_fixed_lengths(lengths);
    const bool is_read =
        type == BLOCK_FIXED ||
        (type == BLOCK_DYNAMIC && read_dynamic_lengths(self->packed, &position, lengths));
    if (!is_read || !is_within_input(self, position) ||
        (needs_codes && !change_codes(self, lengths, position)))
        return CURSOR_IS_STUCK;
    self->has_fixed_tables = type == BLOCK_FIXED;
    self->place.bit = self->first_bit + position;
    self->place.is_final = header & 1;
    self->place.phase = FWY_INFLATE_CODED;
    return CURSOR_GOES_ON;
}

static cursor_outcome copy_stored(inflate_cursor *self)
{
    const uint64_t start = position_of(self) / 8;
    const uint64_t present = min_u64(self->place.stored_left, self->packed.size - start);
    const uint64_t count = min_u64(present, self->room - self->produced);
    if (count == 0)
        return present == 0 ? CURSOR_IS_STUCK : CURSOR_IS_FULL;
    const uint8_t *const source = self->packed.data + start;
    if (self->is_marking) {
        uint16_t *restrict const target = (uint16_t *)self->output + self->produced;
        for (uint64_t index = 0; index < count; index++)
            target[index] = source[index];
    } else if (self->output) {
        memcpy((uint8_t *)self->output + self->produced, source, count);
    }
    self->produced += count;
    self->place.bit += 8 * count;
    self->place.stored_left -= (uint16_t)count;
    if (self->place.stored_left == 0)
        cursor_end_block(self);
    return CURSOR_GOES_ON;
}

static void write_literal(inflate_cursor *self, uint8_t byte)
{
    if (self->is_marking)
        ((uint16_t *)self->output)[self->produced] = byte;
    else
        ((uint8_t *)self->output)[self->produced] = byte;
}

static void write_match(inflate_cursor *self, unsigned length, unsigned distance)
{
    const int64_t end = (int64_t)self->produced + length;
    uint16_t *const symbols = self->output;
    uint8_t *const bytes = self->output;
    for (int64_t at = (int64_t)self->produced; at < end; at++) {
        if (self->is_marking)
            symbols[at] = symbols[at - distance];
        else
            bytes[at] = (at < distance ? self->window_end : bytes)[at - distance];
    }
}

static cursor_outcome decode_token(inflate_cursor *self)
{
    uint64_t position = position_of(self);
    uint64_t bits = peek_bits(self->packed, position);
    const uint32_t entry = look_up(self->tables.litlen, LITLEN_TABLE_BITS, bits);
    unsigned length = entry & ENTRY_IS_LITERAL ? 1 : 0;
    unsigned distance = 0;
    bool is_valid = !(entry & ENTRY_IS_STOP) || entry >> 16 == END_SYMBOL;
    if (entry & (ENTRY_IS_LITERAL | ENTRY_IS_STOP)) {
        position += entry_codeword_bits(entry);
    } else {
        length = entry_value(entry, bits);
        bits >>= entry_bits(entry);
        const uint32_t second = look_up(self->tables.distance, DISTANCE_TABLE_BITS, bits);
        distance = entry_value(second, bits);
        position += entry_bits(entry) + entry_bits(second);
        is_valid =
            !(second & ENTRY_IS_STOP) && distance <= (int64_t)self->produced - self->member_start;
    }
    if (!is_valid || !is_within_input(self, position))
        return CURSOR_IS_STUCK;
    if (length > self->room - self->produced)
        return CURSOR_IS_FULL;

    self->place.bit = self->first_bit + position;
    if (entry & ENTRY_IS_STOP)
        cursor_end_block(self);
    else if (self->output && distance > 0)
        write_match(self, length, distance);
    else if (self->output)
        write_literal(self, (uint8_t)(entry >> 16));
    self->produced += length;
    return CURSOR_GOES_ON;
}

bool cursor_build_tables(inflate_cursor *self)
{
    if (!self->has_tables)
        self->has_tables = build_inflate_tables(&self->tables, self->place.lengths);
    return self->has_tables;
}

static cursor_outcome decode_tokens(inflate_cursor *self, uint64_t stop_bit)
{
    if (!cursor_build_tables(self))
        return CURSOR_IS_STUCK;
    if (self->is_marking)
        self->kernels->decode_symbols(self, stop_bit);
    else if (self->output)
        self->kernels->decode_bytes(self, stop_bit);
    return decode_token(self);
}

void cursor_skip_tokens(inflate_cursor *self, uint64_t stop_bit)
{
    /* The margin holds a load, and keeps a pair of literals from straddling the stop. */
    const uint64_t end = min_u64(stop_bit - self->first_bit, 8 * self->packed.size);
    const inflate_tables *const tables = &self->tables;
    uint64_t position = position_of(self);
    uint64_t produced = self->produced;
    if (!cursor_build_tables(self))
        return;
    while (position + 8 * sizeof(uint64_t) < end && produced + MAX_MATCH <= self->room) {
        const uint64_t bits = load_u64(self->packed.data + position / 8) >> position % 8;
        const uint32_t entry = look_up(tables->litlen, LITLEN_TABLE_BITS, bits);
        if (entry & ENTRY_IS_LITERAL) {
            position += entry_bits(entry);
            produced += entry & ENTRY_IS_PAIR ? 2 : 1;
            continue;
        }
        const uint64_t rest = bits >> entry_bits(entry);
        const uint32_t second = look_up(tables->distance, DISTANCE_TABLE_BITS, rest);
        if ((entry | second) & ENTRY_IS_STOP ||
            entry_value(second, rest) > (int64_t)produced - self->member_start)
            break;
        position += entry_bits(entry) + entry_bits(second);
        produced += entry_value(entry, bits);
    }
    self->place.bit = self->first_bit + position;
    self->produced = produced;
}

static cursor_outcome read_trailer(inflate_cursor *self)
{
    if (self->wrapper == FWY_INFLATE_BARE)
        return CURSOR_HAS_ENDED;
    const bool is_gzip = self->wrapper == FWY_INFLATE_GZIP;
    const uint64_t bits = 8 * (uint64_t)(is_gzip ? GZIP_TRAILER_SIZE : ZLIB_TRAILER_SIZE);
    if (!is_within_input(self, position_of(self) + bits))
        return CURSOR_IS_STUCK;
    const uint64_t trailer = peek_bits(self->packed, position_of(self));
    const uint32_t checksum = is_gzip ? (uint32_t)trailer : __builtin_bswap32((uint32_t)trailer);
    if (!member_ends_add(self->ends,
                         (member_end){self->produced, checksum, (uint32_t)(trailer >> 32)}))
        return CURSOR_LACKS_MEMORY;
    self->place.bit += bits;
    self->place.phase = FWY_INFLATE_BETWEEN;
    return CURSOR_GOES_ON;
}

static cursor_outcome enter_member(inflate_cursor *self)
{
    if (self->wrapper != FWY_INFLATE_GZIP)
        return CURSOR_HAS_ENDED;
    uint64_t start = position_of(self) / 8;
    while (start < self->packed.size && self->packed.data[start] == 0)
        start++;
    const uint64_t left = min_u64(self->packed.size - start, GZIP_LONGEST_HEADER);
    const int size = gzip_header_size(self->packed.data + start, (unsigned)left);
    if (size <= 0)
        return CURSOR_HAS_ENDED;
    self->place.member++;
    self->place.member_offset = self->first_bit / 8 + start;
    self->place.bit = 8 * (self->place.member_offset + (unsigned)size);
    self->place.phase = FWY_INFLATE_BLOCK;
    self->member_start = (int64_t)self->produced;
    return CURSOR_GOES_ON;
}

cursor_outcome cursor_step(inflate_cursor *self, uint64_t stop_bit)
{
    switch (self->place.phase) {
    case FWY_INFLATE_CODED:
        return decode_tokens(self, stop_bit);
    case FWY_INFLATE_BLOCK:
        return open_block(self);
    case FWY_INFLATE_STORED:
        return copy_stored(self);
    case FWY_INFLATE_TRAILER:
        return read_trailer(self);
    default:
        return enter_member(self);
    }
}

cursor_outcome cursor_advance(inflate_cursor *self, uint64_t goal_bit, uint64_t pause_bit)
{
    const fwy_inflate_place *const place = &self->place;
    cursor_outcome outcome = CURSOR_GOES_ON;
    while (outcome == CURSOR_GOES_ON) {
        const uint64_t token_goal = max_u64(goal_bit, place->codes_bit + LASTING_CODES_BITS);
        if ((place->phase == FWY_INFLATE_BLOCK && place->bit >= goal_bit) ||
            (place->phase == FWY_INFLATE_CODED && place->bit >= token_goal))
            return CURSOR_HAS_ARRIVED;
        if (place->bit >= pause_bit)
            break;
        outcome = cursor_step(self, min_u64(token_goal, pause_bit));
    }
    return outcome;
}
