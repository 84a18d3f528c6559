/* Decoding a tile of a DEFLATE stream before it is known where the tile starts, or what precedes
 * it. */
#ifndef FALLWAY_CPU_TILES_INFLATE_GUESS_H
#define FALLWAY_CPU_TILES_INFLATE_GUESS_H

#include <stdatomic.h>

#include "algorithms/tiles/inflate_cursor.h"

/* A tile that gives more than this is finished once what precedes it is known. */
#define GUESS_ROOM (4 * MIB)

typedef struct tile_guess {
    fwy_inflate_place start;
    inflate_cursor cursor; /* where it got to; its members count from the start */
    member_ends ends;
    uint16_t markers[WINDOW_SIZE];
    uint16_t symbols[GUESS_ROOM];
} tile_guess;

typedef struct guess_request {
    uint64_t start_bit; /* the tile starts at the first boundary from here */
    uint64_t end_bit;   /* and the next one from here */
    /* The latest place that is certain. */
    const fwy_inflate_place *known;
    /* Guessing stops once all the tiles before this one are done. */
    uint64_t tile;
    const _Atomic uint64_t *tiles_done;
} guess_request;

/* For the same input as `model`. NULL if memory runs out. */
tile_guess *guess_open(const inflate_cursor *model);
void guess_close(tile_guess *self);

/* Returns whether it found a start and decoded something from there. */
bool guess_tile(tile_guess *self, const guess_request *request);

/* Whether the guess is what a cursor would decode that has arrived at this place, with that many
 * bytes of its member behind it. */
bool guess_holds(const tile_guess *self, const fwy_inflate_place *place, uint64_t member_size);

#endif
