/*
 * A job is cut into chunks that fit a core's cache. For each, the occurrences are listed, the list
 * is thinned to the matches, and the text is written out round them.
 */
#ifndef FALLWAY_CPU_REPLACE_CHUNK_H
#define FALLWAY_CPU_REPLACE_CHUNK_H

#include <immintrin.h>

#include "common/replace/automaton.h"

#define VECTOR_SIZE 32
#define LANES 8       /* offsets in a vector */
#define CACHE_LINE 64 /* of the cache */
/* Lists are written in bursts, which may run this many entries past their end. */
#define LIST_SLACK 16

/* Offsets count from the chunk's first byte. */
typedef struct replace_chunk {
    const fwy_replace_table *table;
    const finding *findings; /* for a set; NULL for one rule */
    const uint8_t *text;
    uint64_t available; /* bytes that can be read there: to the end of the job's input */
    uint32_t first;     /* matches may begin from here */
    uint32_t size;      /* and before here */

    /* Each has room for `size` entries and the slack. */
    uint32_t *offsets; /* of the occurrences, and later of the matches */
    uint32_t *steps;   /* the automaton's, by offset */
    uint32_t *exits;
    uint32_t count;

    /* Once the matches are chosen: */
    uint32_t begin; /* where the chunk before left off */
    uint32_t end;   /* where this one does */
    uint64_t output_size;
} replace_chunk;

static inline __m256i load_vector(const void *source)
{
    return _mm256_loadu_si256(source);
}

static inline void store_vector(void *target, __m256i vector)
{
    _mm256_storeu_si256(target, vector);
}

/* The numbers of the set bits of an 8-bit mask, in order. */
static inline __m256i set_bit_indices(uint32_t mask)
{
    const uint64_t bytes = _pdep_u64(mask, UINT64_C(0x0101010101010101)) * 0xff;
    const uint64_t numbers = _pext_u64(UINT64_C(0x0706050403020100), bytes);
    return _mm256_cvtepu8_epi32(_mm_cvtsi64_si128((long long)numbers));
}

/* Appends `base` plus each of those numbers. */
static inline uint32_t *list_set_bits(uint32_t *list, uint32_t base, uint32_t mask)
{
    store_vector(list, _mm256_add_epi32(set_bit_indices(mask), _mm256_set1_epi32((int)base)));
    return list + __builtin_popcount(mask);
}

/* The rule that occurs at an offset in the list. */
static inline finding chunk_finding(const replace_chunk *self, uint32_t offset)
{
    if (self->findings)
        return self->findings[STEP_STATE(self->steps[offset])];
    const fwy_replace_rule *const rule = fwy_replace_rules(self->table);
    return (finding){0, rule->pattern_length, rule->replacement_offset, rule->replacement_length};
}

/* ---- Listing occurrences -------------------------------------------------------------------- */

typedef struct literal_pattern {
    const uint8_t *pattern;
    uint32_t length;
    uint32_t middle; /* the byte that is probed besides the first and the last */
    bool may_overlap;
} literal_pattern;

literal_pattern literal_pattern_of(const fwy_replace_table *table);

/* Gives up, returning false, on text with so many long near misses that it would not be linear. */
bool find_literal(const literal_pattern *literal, replace_chunk *self);

void chunk_find_with_automaton(const automaton *tables, replace_chunk *self);

/* ---- Choosing matches ----------------------------------------------------------------------- */

/* Works out where the chunk would end for every place where it could begin, which is what lets the
 * next chunk start before this one's matches are chosen. */
void chunk_find_exits(replace_chunk *self);
uint32_t chunk_exit(const replace_chunk *self, uint32_t begin);

/* `may_overlap` says whether occurrences can overlap each other. */
void chunk_select(replace_chunk *self, uint32_t begin, bool may_overlap);

/* Ends the chunk at the last step whose output fits. */
void chunk_shorten(replace_chunk *self, uint64_t room);

/* ---- Writing -------------------------------------------------------------------------------- */

typedef struct chunk_write_options {
    bool bypasses_cache;
    bool fetches_next; /* whether this thread will take the text after the chunk */
} chunk_write_options;

/* Writes exactly output_size bytes. */
void chunk_write(const replace_chunk *self, uint8_t *output, chunk_write_options options);

#endif
