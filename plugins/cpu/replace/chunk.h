/* A replace job is cut into chunks that fit a core's cache, and each chunk goes through three
 * phases. First every occurrence of a pattern is listed. Then the list is reduced to the
 * matches, which are the leftmost occurrences that do not overlap. Last, the text is copied out
 * with each match replaced. */
#ifndef FALLWAY_CPU_REPLACE_CHUNK_H
#define FALLWAY_CPU_REPLACE_CHUNK_H

#include "algorithms/replace/automaton.h"
#include "support/util.h"

#define CHUNK_SIZE (64 * KIB)
#define CACHE_LINE 64

/* Kernels read and write lists in whole vectors, so a list has this many spare entries. */
#define LIST_SLACK 16

/* Offsets count from the chunk's first byte. */
typedef struct replace_chunk {
    const fwy_replace_table *table;
    const finding *findings; /* The automaton's, for a set of rules; NULL for one rule. */
    const uint8_t *text;
    uint64_t available; /* The bytes from `text` to the end of the job's input. */
    uint32_t first;     /* Matches may begin at this offset or later, */
    uint32_t size;      /* and before this one. */

    /* Each list has room for `size` entries and LIST_SLACK more. */
    uint32_t *offsets; /* Where the occurrences begin; later, only the matches. */
    uint32_t *steps;   /* The automaton's step at each offset. */
    uint32_t *exits;   /* See chunk_find_exits. */
    uint32_t count;    /* The entries in `offsets`. */

    /* These are set when the matches are selected. */
    uint32_t begin; /* Where the previous chunk ended. Its last match may reach into this one. */
    uint32_t end;   /* Where this chunk ends, which is past `size` if its last match is. */
    uint64_t output_size;
} replace_chunk;

/* Returns the longest rule that occurs at a listed offset. */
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
    uint32_t middle;  /* The position that is probed besides the first and the last. */
    bool may_overlap; /* Whether two occurrences of the pattern can overlap. */
} literal_pattern;

/* ---- Selecting matches ---------------------------------------------------------------------- */

/* A chunk's exit is the offset at which it ends, which depends on where it begins. This works
 * out the exit for every possible beginning, so that the next chunk can start before this one's
 * matches are selected. */
void chunk_find_exits(replace_chunk *self);
uint32_t chunk_exit(const replace_chunk *self, uint32_t begin);

/* Drops matches and text from the end of the chunk until its output fits in `room` bytes. */
void chunk_shorten(replace_chunk *self, uint64_t room);

/* ---- Writing -------------------------------------------------------------------------------- */

typedef struct chunk_write_options {
    bool bypasses_cache;
    bool fetches_next; /* Whether to prefetch the text after the chunk, for this thread. */
} chunk_write_options;

#endif
