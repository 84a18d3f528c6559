/*
 * Turns a wave's symbols into bytes, and sums them.
 *
 * A tile's markers name symbols in the *tails*, the last 32 KiB, of the tiles before it. Resolving
 * the tails one after another would be serial, so it is done at two levels. Within each *band* of
 * tiles, the tails are linked in turn, after which their markers name the band's own window. Then
 * the bands' tails are linked in turn, after which they are all bytes. Any symbol is now at most
 * two steps from its byte.
 */

#include "tile.clh"

#include "inflate_layout.h"

#include "crc.clh"

#ifdef FWY_CUDA
#define LINK_THREADS CUDA_LINK_THREADS
#else
#define LINK_THREADS OPENCL_LINK_THREADS
#endif

/* The symbols that a thread has in flight. */
#define BATCH 16

#define ADLER_MODULUS 65521

/* Puts the 32 KiB before plain byte `start` at the front of the symbols. */
KERNEL(RESOLVE_THREADS)
load_window(GLOBAL const u8 *window, SPAN(const u8, plain), u32 start, GLOBAL u16 *symbols)
{
    OPEN_SPAN(plain);
    const u32 index = group_id() * RESOLVE_THREADS + local_id();
    const u32 place = start + index;
    symbols[index] = place < MARKER_COUNT ? window[place] : plain[place - MARKER_COUNT];
}

/* Where the symbol is that a marker names, in a window that ends at `start`. */
FUNCTION u32 marked_place(u32 marker, u32 start)
{
    return start - MARKER_COUNT + (marker - LEAST_MARKER);
}

FUNCTION u32 tail_of(u32 start, u32 end)
{
    return max(start, end - MARKER_COUNT);
}

/* Afterwards the tail's markers name the window that ends at `base`. */
FUNCTION void link_tail(GLOBAL u16 *symbols, u32 base, u32 start, u32 end)
{
    for (u32 first = tail_of(start, end) + local_id(); first < end; first += BATCH * LINK_THREADS) {
        u32 batch[BATCH];
#pragma unroll
        for (u32 turn = 0; turn < BATCH; turn++)
            batch[turn] = symbols[min(first + turn * LINK_THREADS, end - 1)];
#pragma unroll
        for (u32 turn = 0; turn < BATCH; turn++) {
            const u32 place = marked_place(batch[turn], start);
            if (batch[turn] >= LEAST_MARKER)
                batch[turn] = place < base ? batch[turn] + (start - base) : symbols[place];
        }
#pragma unroll
        for (u32 turn = 0; turn < BATCH; turn++) {
            if (first + turn * LINK_THREADS < end)
                symbols[first + turn * LINK_THREADS] = batch[turn];
        }
    }
}

/* A group links the tails of `span` tiles, taking each `stride` of them as one. If that is all the
 * wave, their window is known. */
KERNEL(LINK_THREADS)
link_tails(GLOBAL const run_tile *tiles, u32 count, u32 span, u32 stride, GLOBAL u16 *symbols)
{
    u32 tile = group_id() * span;
    const u32 last = min(tile + span, count);
    u32 start = tiles[tile].start;
    const u32 base = tile == 0 ? 0 : start;
    do {
        tile = min(tile + stride, last);
        const u32 end = tiles[tile].start;
        link_tail(symbols, base, start, end);
        start = end;
        group_barrier();
    } while (tile < last);
}

KERNEL(RESOLVE_THREADS)
resolve_tiles(GLOBAL const run_tile *tiles, u32 band_size, GLOBAL const u16 *RESTRICT symbols,
              SPAN(u8, plain))
{
    OPEN_SPAN(plain);
    const u32 start = tiles[group_id()].start;
    const u32 end = tiles[group_id() + 1].start;
    const u32 tail = tail_of(start, end);
    const u32 band_start = tiles[group_id() / band_size * band_size].start;
#pragma unroll 8
    for (u32 place = start + local_id(); place < end; place += RESOLVE_THREADS) {
        u32 symbol = symbols[place];
        if (symbol >= LEAST_MARKER && place < tail)
            symbol = symbols[marked_place(symbol, start)];
        if (symbol >= LEAST_MARKER)
            symbol = symbols[marked_place(symbol, band_start)];
        plain[place - MARKER_COUNT] = symbol;
    }
}

KERNEL(FINISH_THREADS)
sum_crcs(SPAN(const u8, plain), GLOBAL const summed_piece *pieces, u32 count, GLOBAL u32 *sums)
{
    GROUP_SHARED crc_memory memory;
    OPEN_SPAN(plain);
    const u32 my_shift = prepare_crc(&memory);
    u32 index = group_id();
    do {
        const summed_piece piece = pieces[index];
        group_barrier();
        const u32 crc = crc_of(&memory, plain + piece.start, piece.size, my_shift);
        if (local_id() == 0)
            sums[index] = crc;
        index += group_count();
    } while (index < count);
}

/* Adler-32 is the sum of the bytes, and their sum weighted by their distance from the end. */
KERNEL(FINISH_THREADS)
sum_adlers(SPAN(const u8, plain), GLOBAL const summed_piece *pieces, u32 count, GLOBAL u32 *sums)
{
    GROUP_SHARED u32 totals[2];
    OPEN_SPAN(plain);
    u32 index = group_id();
    do {
        const summed_piece piece = pieces[index];
        if (local_id() == 0) {
            totals[0] = 1;
            totals[1] = piece.size;
        }
        group_barrier();
        u32 sum = 0;
        u64 weighted = 0;
#pragma unroll 8
        for (u32 place = local_id(); place < piece.size; place += FINISH_THREADS) {
            const u32 byte = plain[piece.start + place];
            sum += byte;
            weighted += (u64)byte * (piece.size - place);
        }
        atomic_add(&totals[0], sum % ADLER_MODULUS);
        atomic_add(&totals[1], (u32)(weighted % ADLER_MODULUS));
        group_barrier();
        if (local_id() == 0)
            sums[index] = totals[1] % ADLER_MODULUS << 16 | totals[0] % ADLER_MODULUS;
        index += group_count();
    } while (index < count);
}
