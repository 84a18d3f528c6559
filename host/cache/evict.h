#ifndef FALLWAY_CACHE_EVICT_H
#define FALLWAY_CACHE_EVICT_H

#include <stdint.h>

/* Removes this library version's least recently used entries until the rest fit `size_cap`, and
 * the files that its writers abandoned. */
void cache_evict(int root, uint64_t size_cap);

#endif
