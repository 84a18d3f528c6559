/*
 * What follows decoding, for every format: copies stored tiles, checks CRCs, clears damaged tiles.
 *
 * A CRC is a polynomial in the data, so it can be summed in any order. Each thread takes every
 * 256th word, which keeps the loads coalesced, and evaluates its share by Horner's rule, with
 * tables that multiply by x^(32 * 256). It then shifts its sum by its distance from the end.
 */

#include "tile.clh"

/* Polynomials are reflected: the top bit is x^0. */
#define CRC_ONE 0x80000000u
#define CRC_X_TO_32 0xedb88320u
#define CRC_INVERSION 0xffffffffu

FUNCTION u32 times_x(u32 value)
{
    return value >> 1 ^ (value & 1 ? CRC_X_TO_32 : 0);
}

FUNCTION u32 multiply(u32 left, u32 right)
{
    u32 product = 0;
    for (; left != 0; left <<= 1, right = times_x(right))
        product ^= left & CRC_ONE ? right : 0;
    return product;
}

/* The factor that moves a sum `count` words along. */
FUNCTION u32 word_shift(u32 count)
{
    u32 power = CRC_ONE;
    for (u32 square = CRC_X_TO_32; count != 0; count >>= 1, square = multiply(square, square))
        power = count & 1 ? multiply(power, square) : power;
    return power;
}

FUNCTION u32 add_bytes(u32 crc, GLOBAL const u8 *bytes, u32 count)
{
    for (u32 index = 0; index < count; index++) {
        crc ^= bytes[index];
        for (u32 bit = 0; bit < 8; bit++)
            crc = times_x(crc);
    }
    return crc;
}

typedef struct finish_memory {
    u32 tables[WORD_SIZE][256];
    u32 sum;
} finish_memory;

/* This thread's share of the CRC of `count` words, given the CRC of what precedes them. */
FUNCTION u32 sum_words(LOCAL const finish_memory *memory, GLOBAL const u32 *words, u32 count,
                       u32 before)
{
    if (local_id() >= count)
        return 0;
    u32 index = (count - 1 - local_id()) % FINISH_THREADS;
    u32 sum = words[index] ^ (index == 0 ? before : 0);
#pragma unroll 8
    for (index += FINISH_THREADS; index < count; index += FINISH_THREADS) {
        sum = memory->tables[0][sum & 0xff] ^ memory->tables[1][sum >> 8 & 0xff] ^
              memory->tables[2][sum >> 16 & 0xff] ^ memory->tables[3][sum >> 24] ^ words[index];
    }
    return sum;
}

/* Every thread gets the result. */
FUNCTION u32 crc_of(LOCAL finish_memory *memory, GLOBAL const u8 *bytes, u32 size, u32 my_shift)
{
    const u32 head = min((u32)(-(u64)bytes % WORD_SIZE), size);
    const u32 count = (size - head) / WORD_SIZE;
    const u32 before = add_bytes(CRC_INVERSION, bytes, head);
    if (local_id() == 0)
        memory->sum = count == 0 ? before : 0;
    group_barrier();
    const u32 share = sum_words(memory, (GLOBAL const u32 *)(bytes + head), count, before);
    if (share != 0)
        atomic_xor(&memory->sum, multiply(share, my_shift));
    group_barrier();
    const u32 summed = head + count * WORD_SIZE;
    /* PoCL 6 cannot compile this if every thread adds the last bytes for itself. */
    if (local_id() == 0)
        memory->sum = add_bytes(memory->sum, bytes + summed, size - summed);
    group_barrier();
    return memory->sum ^ CRC_INVERSION;
}

KERNEL(FINISH_THREADS) finish_tiles(TILE_PARAMETERS, u32 tile_count)
{
    GROUP_SHARED finish_memory memory;
    OPEN_TILE_PARAMETERS;
    const u32 stride_shift = word_shift(FINISH_THREADS);
    const u32 my_shift = word_shift(local_id() + 1);
    for (u32 index = local_id(); index < WORD_SIZE * 256; index += FINISH_THREADS)
        memory.tables[index / 256][index % 256] =
            multiply(index % 256 << index / 256 * 8, stride_shift);

    u32 tile = group_id();
    do {
        const tile_entry entry = entries[tile];
        GLOBAL u8 *const bytes = plain + entry.plain_offset;
        const bool is_stored = entry.flags & ENTRY_STORED;
        const u32 stored_size = is_stored ? entry.plain_size : 0;
#pragma unroll 8
        for (u32 index = local_id(); index < stored_size; index += FINISH_THREADS)
            bytes[index] = packed[entry.packed_offset + index];
        const bool is_decoded = is_stored || verdicts[tile] == VERDICT_GOOD;
        const bool is_checked = is_decoded && (entry.flags & ENTRY_HAS_CRC);
        group_barrier();

        const u32 crc = crc_of(&memory, bytes, is_checked ? entry.plain_size : 0, my_shift);
        const bool is_good = is_decoded && (!is_checked || crc == entry.crc);
        group_barrier();
        for (u32 index = local_id(); index < entry.plain_size && !is_good; index += FINISH_THREADS)
            bytes[index] = 0;
        if (local_id() == 0)
            verdicts[tile] = is_good ? VERDICT_GOOD : VERDICT_DAMAGED;
        tile += group_count();
    } while (tile < tile_count);
}
