#include "io/decoders/zstd_listing.h"

#define LITERALS_PER_WORD 5

bool listing_prepare(listed_block *self, const uint8_t *data, unsigned limit, zstd_codes *codes)
{
    const zstd_block header = self->header = zstd_block_of(data);
    const uint8_t *const stored = self->stored = data + ZSTD_BLOCK_HEADER_SIZE;
    zstd_sections *const sections = &self->sections;
    self->limit = limit;
    *sections = (zstd_sections){header.type, header.size};
    if (header.size > limit || header.type != ZSTD_COMPRESSED)
        return header.size <= limit && header.type != ZSTD_TREELESS;
    if (!zstd_find_sections(stored, header.size, sections) ||
        sections->literal_count + ZSTD_MIN_MATCH * sections->sequence_count > limit)
        return false;

    if (sections->literals_type == ZSTD_COMPRESSED) {
        memcpy(codes->tree, stored + sections->tree_at, sections->literals_at - sections->tree_at);
        codes->has_tree = true;
    }
    self->stream_at = sections->tables_at;
    for (unsigned field = 0; field < ZSTD_FIELDS && sections->sequence_count > 0; field++) {
        const unsigned mode = zstd_table_mode(sections->modes, field);
        if (mode != ZSTD_TABLE_REPEATED) {
            const int taken =
                zstd_field_shares(stored + self->stream_at, header.size - self->stream_at, field,
                                  mode, codes->tables[field].shares, &codes->tables[field].log);
            codes->tables[field].exists = taken >= 0;
            self->stream_at += (unsigned)taken;
        }
        if (!codes->tables[field].exists)
            return false;
    }
    self->codes = *codes;
    return codes->has_tree || sections->literals_type != ZSTD_TREELESS;
}

/* A stream is read downwards, and a position in it counts bits from the block's start. A stream
 * that lacks its end mark begins overdrawn. */
static int64_t stream_end(const uint8_t *block, unsigned at, unsigned size)
{
    return 8 * (int64_t)at + zstd_stream_bits(block + at, size);
}

/* ---- Literals ------------------------------------------------------------------------------- */

/* At least 57 of the bits below a position, from the top of the word. */
static inline uint64_t bits_below(const uint8_t *block, int64_t position)
{
    return load_u64(block + ((position + 7) >> 3) - sizeof(uint64_t)) << (-position & 7);
}

static inline void decode_literals(const zstd_huffman *code, const uint8_t *block,
                                   int64_t *position, uint8_t *restrict target, size_t count)
{
    uint64_t word = bits_below(block, *position);
    unsigned sum = 0;
#pragma GCC unroll 5
    for (size_t index = 0; index < count; index++) {
        const unsigned entry = code->entries[word >> (64 - ZSTD_MAX_CODE_BITS)];
        target[index] = (uint8_t)(entry >> 8);
        word <<= entry % 64;
        sum += entry;
    }
    *position -= (uint8_t)sum;
}

static bool list_coded_literals(listed_block *self, const uint8_t *block)
{
    zstd_huffman code;
    if (!zstd_build_huffman(self->codes.tree, &code))
        return false;
    const unsigned count = self->sections.stream_count;
    zstd_literal_stream streams[ZSTD_LITERAL_STREAMS] = {0};
    int64_t positions[ZSTD_LITERAL_STREAMS] = {0};
    for (unsigned index = 0; index < count; index++) {
        streams[index] = zstd_literal_stream_of(block, &self->sections, index);
        if (streams[index].size == 0)
            return false;
        positions[index] = stream_end(block, streams[index].at, streams[index].size);
    }

    /* The four go side by side for as long as the last, which is the shortest. */
    const size_t share = streams[0].count;
    size_t done = 0;
    for (; done + LITERALS_PER_WORD <= streams[3].count &&
           (positions[0] | positions[1] | positions[2] | positions[3]) >= 0;
         done += LITERALS_PER_WORD) {
#pragma GCC unroll 4
        for (size_t index = 0; index < ZSTD_LITERAL_STREAMS; index++)
            decode_literals(&code, block, &positions[index], self->literals + index * share + done,
                            LITERALS_PER_WORD);
    }
    for (unsigned index = 0; index < count; index++) {
        int64_t position = positions[index];
        for (size_t at = done; at < streams[index].count && position >= 0; at++)
            decode_literals(&code, block, &position, self->literals + index * share + at, 1);
        if (position != 8 * (int64_t)streams[index].at)
            return false;
    }
    return true;
}

/* ---- Sequences ------------------------------------------------------------------------------ */

typedef struct field_state {
    uint32_t base; /* of the value */
    uint8_t extra_bits;
    uint8_t state_bits;
    uint16_t next;
} field_state;

typedef field_state field_table[1 << ZSTD_MAX_LENGTH_LOG];

static void build_table(zstd_codes *codes, unsigned field, field_table table)
{
    const unsigned symbols = zstd_alphabet_of(field).symbols;
    const unsigned log = codes->tables[field].log;
    const bool is_match = field == ZSTD_MATCH_LENGTH;
    field_state by_symbol[ZSTD_MOST_SYMBOLS];
    uint32_t base = field == ZSTD_OFFSET ? 1 : zstd_length_base(is_match, 0);
    for (unsigned symbol = 0; symbol < symbols; base += 1U << by_symbol[symbol++].extra_bits)
        by_symbol[symbol] = (field_state){
            base, field == ZSTD_OFFSET ? (uint8_t)symbol : zstd_length_bits[is_match][symbol]};

    uint16_t states[sizeof(field_table) / sizeof(field_state)];
    zstd_build_states(codes->tables[field].shares, symbols, log, states);
    for (unsigned place = 0; place < 1U << log; place++) {
        table[place] = by_symbol[states[place] & ZSTD_SYMBOL_MASK];
        table[place].state_bits = (uint8_t)zstd_state_bits(states[place], log);
        table[place].next = (uint16_t)zstd_state_base(states[place], log);
    }
}

/* Moves down, and returns a word whose lowest `count` bits, up to 57, are those passed. */
static inline uint64_t take(const uint8_t *block, int64_t *position, unsigned count)
{
    *position -= count;
    return load_u64(block + (*position >> 3)) >> (*position & 7);
}

/* Removes the lowest bits from a word, and returns them. */
static inline uint32_t split(uint64_t *word, unsigned count)
{
    const uint64_t low = *word & ((UINT64_C(1) << count) - 1);
    *word >>= count;
    return (uint32_t)low;
}

static bool list_sequences(listed_block *self, const uint8_t *block)
{
    int64_t position = stream_end(block, self->stream_at, self->header.size - self->stream_at);
    field_table tables[ZSTD_FIELDS];
    const field_state *first[ZSTD_FIELDS];
    for (unsigned field = 0; field < ZSTD_FIELDS; field++) {
        const unsigned log = self->codes.tables[field].log;
        build_table(&self->codes, field, tables[field]);
        first[field] = &tables[field][split(&(uint64_t){take(block, &position, log)}, log)];
    }

    const field_state *literals = first[ZSTD_LITERAL_LENGTH];
    const field_state *offsets = first[ZSTD_OFFSET];
    const field_state *matches = first[ZSTD_MATCH_LENGTH];
    uint32_t recent[] = {self->recent[0], self->recent[1], self->recent[2]};
    listed_sequence *next = self->sequences;
    const listed_sequence *const end = next + self->sections.sequence_count;
    while (position >= 0) {
        uint64_t word = take(block, &position, offsets->extra_bits);
        const uint32_t offset = offsets->base + split(&word, offsets->extra_bits);
        word = take(block, &position, matches->extra_bits + literals->extra_bits);
        const uint32_t count = literals->base + split(&word, literals->extra_bits);
        const uint32_t length = matches->base + split(&word, matches->extra_bits);
        const uint32_t valid = (uint32_t)min_u64(offset, FIRST_STAND_IN);
        *next = (listed_sequence){count, length, zstd_resolve_offset(recent, valid, count)};
        if (++next == end)
            break;
        word = take(block, &position,
                    literals->state_bits + matches->state_bits + offsets->state_bits);
        offsets = &tables[ZSTD_OFFSET][offsets->next + split(&word, offsets->state_bits)];
        matches = &tables[ZSTD_MATCH_LENGTH][matches->next + split(&word, matches->state_bits)];
        literals =
            &tables[ZSTD_LITERAL_LENGTH][literals->next + split(&word, literals->state_bits)];
    }
    memcpy(self->recent, recent, sizeof recent);
    return position == 8 * (int64_t)self->stream_at;
}

static bool add_up_sequences(listed_block *self)
{
    listed_sequence *const end = self->sequences + self->sections.sequence_count;
    uint64_t literal_count = 0;
    uint64_t plain_size = self->literal_count;
    for (const listed_sequence *each = self->sequences; each < end; each++) {
        literal_count += each->literal_count;
        plain_size += each->match_length;
    }
    memset(end, 0, SEQUENCE_LOOKAHEAD * sizeof *end);
    self->plain_size = (uint32_t)plain_size;
    return literal_count <= self->literal_count && plain_size <= self->limit;
}

void listing_decode(listed_block *self)
{
    const zstd_sections *const sections = &self->sections;
    uint8_t *const block = self->padded + COPY_STRIDE;
    if (self->header.type == ZSTD_COMPRESSED)
        memcpy(block, self->stored, self->header.size);
    for (uint32_t index = 0; index < ZSTD_RECENT_OFFSETS; index++)
        self->recent[index] = FIRST_STAND_IN + (index + 1) * STAND_IN_SPAN - 1;

    self->literal_count = sections->literal_count;
    if (sections->literals_type == ZSTD_STORED)
        memcpy(self->literals, self->stored + sections->literals_at, self->literal_count);
    if (sections->literals_type == ZSTD_RUN)
        memset(self->literals, self->stored[sections->literals_at], self->literal_count);
    self->is_sound =
        (sections->literals_type < ZSTD_COMPRESSED || list_coded_literals(self, block)) &&
        (sections->sequence_count == 0 || list_sequences(self, block)) && add_up_sequences(self);
}
