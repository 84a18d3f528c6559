/* The persistent cache behind fwy_host.cache_load and cache_store, in the library and the worker.
 * Safe from any thread and process. Trouble of any kind is a miss. */
#ifndef FALLWAY_CACHE_CACHE_H
#define FALLWAY_CACHE_CACHE_H

#include <fallway/plugin.h>

typedef struct cache_place {
    const char *folder; /* NULL: no cache */
    uint64_t size_cap;
} cache_place;

void *cache_load(const cache_place *place, const fwy_cache_key *key, size_t *size);
void cache_store(const cache_place *place, const fwy_cache_key *key, const void *data, size_t size);

#endif
