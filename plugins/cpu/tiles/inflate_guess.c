#include "cpu/tiles/inflate_guess.h"

#include <stdlib.h>

#include "cpu/tiles/inflate_search.h"

/* How much is searched or decoded between looks at whether the guess is still needed. */
#define PORTION_BITS (8 * 16 * KIB)

/* Decoding from any bit falls into step with the true tokens well within this distance. */
#define RUN_UP_BITS 4096
#define RUN_UP_TRIES 16

tile_guess *guess_open(const inflate_cursor *model)
{
    tile_guess *const self = malloc(sizeof *self);
    if (!self)
        return NULL;
    self->ends = (member_ends){0};
    self->cursor = (inflate_cursor){.kernels = model->kernels,
                                    .wrapper = model->wrapper,
                                    .packed = model->packed,
                                    .first_bit = model->first_bit,
                                    .is_marking = true,
                                    .output = (char *)self + offsetof(tile_guess, symbols),
                                    .room = GUESS_ROOM,
                                    .ends = &self->ends};
    for (unsigned index = 0; index < WINDOW_SIZE; index++)
        self->markers[index] = (uint16_t)(FIRST_MARKER + index);
    return self;
}

void guess_close(tile_guess *self)
{
    if (self)
        free(self->ends.list);
    free(self);
}

static bool is_needed(const guess_request *request)
{
    return atomic_load_explicit(request->tiles_done, memory_order_relaxed) < request->tile;
}

/* Forgets all that was decoded, and starts from where the cursor is. */
static void restart(tile_guess *self)
{
    self->cursor.place.member = 0;
    self->cursor.produced = 0;
    self->cursor.member_start = -WINDOW_SIZE;
    self->ends.count = 0;
}

/* Returns false if the data proves the start wrong. Near its end, the input may just have run out.
 */
static bool decode_from_start(tile_guess *self, const guess_request *request)
{
    inflate_cursor *const cursor = &self->cursor;
    restart(self);
    self->start = cursor->place;
    cursor_outcome outcome;
    do
        outcome = cursor_advance(cursor, request->end_bit, cursor->place.bit + PORTION_BITS);
    while (outcome == CURSOR_GOES_ON && is_needed(request));
    const uint64_t left = cursor->packed.size - (cursor->place.bit - cursor->first_bit) / 8;
    return cursor->place.bit > self->start.bit &&
           ((outcome != CURSOR_IS_STUCK && outcome != CURSOR_HAS_ENDED) ||
            left < FWY_INFLATE_LEAST_INPUT);
}

/* Takes the tile to lie under the codes of the known place. A run-up that meets a false end symbol
 * soon gets stuck, and is tried again from later. */
static bool guess_within_block(tile_guess *self, const guess_request *request)
{
    fwy_inflate_place place = *request->known;
    place.phase = FWY_INFLATE_CODED;
    for (unsigned tries = 0; tries < RUN_UP_TRIES; tries++) {
        place.bit = request->start_bit - RUN_UP_BITS + tries * (RUN_UP_BITS / 2 / RUN_UP_TRIES + 1);
        cursor_jump(&self->cursor, &place);
        restart(self);
        if (cursor_advance(&self->cursor, request->start_bit, request->start_bit) ==
            CURSOR_HAS_ARRIVED)
            return decode_from_start(self, request);
    }
    return false;
}

static bool guess_from_header(tile_guess *self, const guess_request *request)
{
    inflate_cursor *const cursor = &self->cursor;
    const uint64_t end = min_u64(request->end_bit - cursor->first_bit, 8 * cursor->packed.size);
    for (uint64_t bit = request->start_bit - cursor->first_bit; bit < end && is_needed(request);) {
        const uint64_t limit = min_u64(bit + PORTION_BITS, end);
        bit = find_likely_header(cursor->packed, bit, limit);
        if (bit == limit)
            continue;
        cursor->place.bit = cursor->place.codes_bit = cursor->first_bit + bit++;
        cursor->place.phase = FWY_INFLATE_BLOCK;
        if (decode_from_start(self, request))
            return true;
    }
    return false;
}

bool guess_tile(tile_guess *self, const guess_request *request)
{
    const fwy_inflate_place *const known = request->known;
    if (known->bit >= request->end_bit)
        return false;
    const bool do_codes_last =
        known->phase <= FWY_INFLATE_CODED && known->bit - known->codes_bit >= LASTING_CODES_BITS;
    return (do_codes_last && guess_within_block(self, request)) || guess_from_header(self, request);
}

/* Whether a marker names a byte from before the start of the member. */
static bool reaches_too_far(const tile_guess *self, uint64_t member_size)
{
    const uint64_t count =
        self->ends.count > 0 ? self->ends.list[0].produced : self->cursor.produced;
    uint16_t oldest = UINT16_MAX;
    for (uint64_t index = 0; index < count; index++) {
        const uint16_t marker = (uint16_t)(self->symbols[index] - FIRST_MARKER);
        oldest = marker < oldest ? marker : oldest;
    }
    return oldest + member_size < WINDOW_SIZE;
}

bool guess_holds(const tile_guess *self, const fwy_inflate_place *place, uint64_t member_size)
{
    const fwy_inflate_place *const start = &self->start;
    if (start->bit != place->bit || start->phase != place->phase)
        return false;
    if (place->phase == FWY_INFLATE_CODED &&
        (start->is_final != place->is_final ||
         memcmp(start->lengths, place->lengths, sizeof place->lengths) != 0))
        return false;
    return member_size >= WINDOW_SIZE || !reaches_too_far(self, member_size);
}
