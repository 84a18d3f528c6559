/*
 * Optional: showing the host the headers within a resident buffer, so that it need not fetch the
 * buffer to find its tiles. Each header says where the next one is, which would be a round trip
 * apiece, so the backend reports every place that looks like one and the host follows the chain.
 *
 *   params    fwy_excerpt_params
 *   input 0   resident, from the start of its buffer
 *   output 0  empty
 *   output 1  fwy_excerpt[]: one for each place where the signature stands, in order, or as many of
 *             the first as fit
 *
 * A job consumes all of its input. Places may overlap, and have any alignment.
 */
#ifndef FALLWAY_PLUGIN_EXCERPTS_H
#define FALLWAY_PLUGIN_EXCERPTS_H

#include <fallway/plugin.h>

/* A table of ComputeBackend.extension, for a backend that has the resident table too. */
#define FWY_EXCERPT_TABLE "fallway.excerpts"
#define FWY_EXCERPT_REVISION 1

enum {
    FWY_EXCERPTS_OUT_FOUND = 1
};

/* The signature stands wherever four bytes of the input, read little-endian and masked, equal it.
 */
typedef struct fwy_excerpt_params {
    uint32_t signature;
    uint32_t mask;
} fwy_excerpt_params;

/* Bytes that would lie outside the input are 0. */
typedef struct fwy_excerpt {
    uint64_t offset;
    uint8_t before[8];
    uint8_t bytes[32]; /* from `offset` on */
} fwy_excerpt;

typedef struct fwy_excerpt_table {
    fwy_operation_fn *find;
} fwy_excerpt_table;

#endif
