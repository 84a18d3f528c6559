#ifndef FALLWAY_OPS_ALIGN_PROFILES_H
#define FALLWAY_OPS_ALIGN_PROFILES_H

#include <fallway/plugin/align.h>

#include "base/bytes.h"

typedef struct profile_entry {
    uint64_t name; /* within `names` */
    bool is_for_nucleotides;
} profile_entry;

struct fwy_profiles {
    uint32_t count;
    bytes entries;
    bytes names;  /* each ended by NUL */
    bytes starts; /* count + 1, within `nodes` */
    bytes nodes;
};

/* The length model of HMMER's local search, and its null model. */
fwy_align_flanks flanks_for_length(uint64_t length);

#endif
