#include "algorithms/tiles/inflate_codes.h"

#define PRECODE_TABLE_BITS 7
#define FULL_SPACE (1U << MAX_CODE_LENGTH)
#define INVALID_ENTRY (ENTRY_IS_STOP | 1)

typedef enum alphabet {
    ALPHABET_LITLEN,
    ALPHABET_DISTANCE,
    ALPHABET_PRECODE,
} alphabet;

static inline uint32_t range_entry(symbol_range range)
{
    return range.base << 16 | range.extra_bits;
}

static inline uint32_t entry_for(alphabet kind, unsigned symbol, unsigned length)
{
    const uint32_t codeword = length << 8 | length;
    if (kind == ALPHABET_PRECODE)
        return symbol << 16 | codeword;
    if (kind == ALPHABET_DISTANCE)
        return symbol > LAST_DISTANCE_SYMBOL ? INVALID_ENTRY
                                             : range_entry(distance_range(symbol)) + codeword;
    if (symbol <= END_SYMBOL)
        return symbol << 16 | (symbol < END_SYMBOL ? ENTRY_IS_LITERAL : ENTRY_IS_STOP) | codeword;
    return symbol > LAST_LENGTH_SYMBOL ? INVALID_ENTRY
                                       : range_entry(length_range(symbol, false)) + codeword;
}

/* The entries of the symbols that have codewords, in the order of those. */
typedef struct sorted_code {
    uint32_t entries[LITLEN_SYMBOLS];
    uint16_t counts[MAX_CODE_LENGTH + 1];
    uint32_t space; /* that the codewords take, of FULL_SPACE */
    unsigned longest;
} sorted_code;

/* Which symbols are used cannot be predicted, so they are first listed without a branch. */
static inline __attribute__((always_inline)) void sort_code(sorted_code *code, alphabet kind,
                                                            const uint8_t *lengths, unsigned count)
{
    uint16_t used[LITLEN_SYMBOLS];
    unsigned used_count = 0;
    for (unsigned symbol = 0; symbol < count; symbol++) {
        used[used_count] = (uint16_t)symbol;
        used_count += lengths[symbol] != 0;
    }
    memset(code->counts, 0, sizeof code->counts);
    for (unsigned index = 0; index < used_count; index++)
        code->counts[lengths[used[index]]]++;

    uint16_t places[MAX_CODE_LENGTH + 1] = {0};
    code->space = code->longest = 0;
    for (unsigned length = 1; length <= MAX_CODE_LENGTH; length++) {
        places[length] = places[length - 1] + code->counts[length - 1];
        code->space += (uint32_t)code->counts[length] << (MAX_CODE_LENGTH - length);
        code->longest = code->counts[length] ? length : code->longest;
    }
    for (unsigned index = 0; index < used_count; index++) {
        const unsigned length = lengths[used[index]];
        code->entries[places[length]++] = entry_for(kind, used[index], length);
    }
}

/* Tables are indexed by bits as they arrive, so codewords are held reversed, and counted so. */
static inline unsigned next_codeword(unsigned reversed, unsigned length)
{
    const unsigned zeros = reversed ^ ((1U << length) - 1);
    const unsigned carry = 1U << (31 - __builtin_clz(zeros | 1));
    return (reversed & (carry - 1)) | carry;
}

/* The table starts with two entries and is doubled for each length, which repeats the entries of
 * the shorter codewords wherever they belong. The code is complete or sparse. */
static inline __attribute__((always_inline)) void fill_table(uint32_t *table, unsigned table_bits,
                                                             const sorted_code *code)
{
    const uint32_t *next = code->entries;
    unsigned codeword = 0;
    table[0] = INVALID_ENTRY;
    for (unsigned length = 1; length <= table_bits; length++) {
        memcpy(table + (1U << (length - 1)), table, sizeof *table << (length - 1));
        for (unsigned left = code->counts[length]; left > 0; left--) {
            table[codeword] = *next++;
            codeword = next_codeword(codeword, length);
        }
    }

    const unsigned subtable_bits = code->longest - table_bits;
    unsigned end = 1U << table_bits;
    unsigned prefix = end;
    for (unsigned length = table_bits + 1; length <= code->longest; length++) {
        for (unsigned left = code->counts[length]; left > 0; left--) {
            if (lowest_bits(codeword, table_bits) != prefix) {
                prefix = (unsigned)lowest_bits(codeword, table_bits);
                table[prefix] = end << 16 | ENTRY_IS_SUBTABLE | subtable_bits << 8;
                end += 1U << subtable_bits;
            }
            const uint32_t entry = *next++;
            for (unsigned index = (table[prefix] >> 16) + (codeword >> table_bits); index < end;
                 index += 1U << (length - table_bits))
                table[index] = entry;
            codeword = next_codeword(codeword, length);
        }
    }
}

/* Gives a literal's entries the next literal too, where the table's bits hold both. Going down, the
 * second literal's entry is still single when it is read. */
static void pair_literals(uint32_t *table)
{
    for (unsigned index = 1U << LITLEN_TABLE_BITS; index-- > 0;) {
        const uint32_t first = table[index];
        const uint32_t second = table[index >> entry_codeword_bits(first)];
        const bool fits = ((first & second & ENTRY_IS_LITERAL) != 0) &
                          (entry_bits(first) + entry_bits(second) <= LITLEN_TABLE_BITS);
        const uint32_t added = (second >> 16 << 24) + ENTRY_IS_PAIR + entry_bits(second);
        table[index] = first + (added & -(uint32_t)fits);
    }
}

/* Pairing takes as long as decoding 2 KB, so it is done only where many tokens will be pairs. The
 * end symbol comes once, so a short codeword for it means a short block. */
static bool has_many_pairs(const uint8_t *lengths)
{
    if (lengths[END_SYMBOL] <= LITLEN_TABLE_BITS)
        return false;
    uint32_t space = 0;
    for (unsigned symbol = 0; symbol < END_SYMBOL; symbol++)
        if (lengths[symbol] != 0 && lengths[symbol] <= LITLEN_TABLE_BITS / 2 + 1)
            space += FULL_SPACE >> lengths[symbol];
    return space >= FULL_SPACE / 4;
}

static bool is_complete_or_sparse(const sorted_code *code)
{
    return code->space == FULL_SPACE || (code->longest <= 1 && code->counts[1] <= 1);
}

bool build_inflate_tables(inflate_tables *tables, const uint8_t *lengths)
{
    sorted_code litlen;
    sorted_code distance;
    sort_code(&litlen, ALPHABET_LITLEN, lengths, LITLEN_SYMBOLS);
    sort_code(&distance, ALPHABET_DISTANCE, lengths + LITLEN_SYMBOLS, DISTANCE_SYMBOLS);
    if (lengths[END_SYMBOL] == 0 || !is_complete_or_sparse(&litlen) ||
        !is_complete_or_sparse(&distance))
        return false;
    fill_table(tables->litlen, LITLEN_TABLE_BITS, &litlen);
    fill_table(tables->distance, DISTANCE_TABLE_BITS, &distance);
    if (has_many_pairs(lengths))
        pair_literals(tables->litlen);
    return true;
}

void list_fixed_lengths(uint8_t *lengths)
{
    for (unsigned symbol = 0; symbol < LITLEN_SYMBOLS; symbol++)
        lengths[symbol] = (uint8_t)fixed_code_length(symbol);
    memset(lengths + LITLEN_SYMBOLS, FIXED_DISTANCE_BITS, DISTANCE_SYMBOLS);
}

static bool read_precode(packed_bits packed, uint64_t *bit, unsigned count, uint32_t *table)
{
    static const uint8_t order[] = {PRECODE_ORDER};
    uint8_t lengths[PRECODE_SYMBOLS] = {0};
    uint64_t bits = peek_bits(packed, *bit);
    for (unsigned index = 0; index < count; index++, bits >>= PRECODE_LENGTH_BITS)
        lengths[order[index]] = (uint8_t)lowest_bits(bits, PRECODE_LENGTH_BITS);
    *bit += count * PRECODE_LENGTH_BITS;
    sorted_code precode;
    sort_code(&precode, ALPHABET_PRECODE, lengths, PRECODE_SYMBOLS);
    if (precode.space != FULL_SPACE)
        return false;
    fill_table(table, PRECODE_TABLE_BITS, &precode);
    return true;
}

bool read_dynamic_lengths(packed_bits packed, uint64_t *bit, uint8_t *lengths)
{
    const code_counts counts = code_counts_of((unsigned)peek_bits(packed, *bit));
    *bit += CODE_COUNTS_BITS;
    uint32_t table[1 << PRECODE_TABLE_BITS];
    if (counts.litlen > MOST_LITLEN_CODES || counts.distance > MOST_DISTANCE_CODES ||
        !read_precode(packed, bit, counts.precode, table))
        return false;

    /* Bits that only look like a header soon take more space than two codes have. */
    const unsigned total = counts.litlen + counts.distance;
    uint64_t position = *bit;
    uint32_t space = 0;
    unsigned length = 0;
    for (unsigned filled = 0; filled < total;) {
        const uint64_t bits = peek_bits(packed, position);
        const uint32_t entry = table[lowest_bits(bits, PRECODE_TABLE_BITS)];
        const unsigned symbol = entry >> 16;
        position += entry_bits(entry);
        if (symbol < REPEAT_PREVIOUS) {
            lengths[filled++] = (uint8_t)(length = symbol);
            space += (FULL_SPACE >> length) % FULL_SPACE;
        } else {
            const symbol_range range = precode_range(symbol);
            const unsigned run =
                range.base + (unsigned)lowest_bits(bits >> entry_bits(entry), range.extra_bits);
            position += range.extra_bits;
            if (filled + run > total || (symbol == REPEAT_PREVIOUS && filled == 0))
                return false;
            length = symbol == REPEAT_PREVIOUS ? length : 0;
            memset(lengths + filled, (int)length, run);
            filled += run;
            space += run * ((FULL_SPACE >> length) % FULL_SPACE);
        }
        if (space > FULL_SPACE && (filled <= counts.litlen || space > 2 * FULL_SPACE))
            return false;
    }
    *bit = position;
    memmove(lengths + LITLEN_SYMBOLS, lengths + counts.litlen, counts.distance);
    memset(lengths + counts.litlen, 0, LITLEN_SYMBOLS - counts.litlen);
    memset(lengths + LITLEN_SYMBOLS + counts.distance, 0, DISTANCE_SYMBOLS - counts.distance);
    return true;
}
