/* What follows decoding, for every format: copies stored tiles, checks CRCs, clears damaged tiles.
 */

#include "tile.clh"

#include "crc.clh"

KERNEL(FINISH_THREADS) finish_tiles(TILE_PARAMETERS, u32 tile_count)
{
    GROUP_SHARED crc_memory memory;
    OPEN_TILE_PARAMETERS;
    const u32 my_shift = prepare_crc(&memory);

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
