/* Selects a chunk's matches from its occurrences: from left to right, each occurrence that does
 * not overlap the match before it. */
#include <limits.h>

#include "cpu/replace/job.h"

/* Going backwards, each offset takes the exit of the offset that it leads to: the end of its
 * occurrence, or else the next byte. No match can jump over as many offsets as the longest
 * pattern has bytes. So once that many in a row share an exit, all earlier offsets share it too,
 * and in real text that happens almost at once. */
void chunk_find_exits(replace_chunk *self)
{
    const uint32_t longest = self->table->longest_pattern;
    uint32_t *const exits = self->exits;
    const uint32_t *occurrence = self->offsets + self->count;
    uint32_t exit = self->size;
    uint32_t alike = 0;
    for (uint32_t at = self->size; at-- > 0 && alike < longest;) {
        uint32_t found = exit;
        if (occurrence > self->offsets && occurrence[-1] == at) {
            const uint32_t next = at + chunk_finding(self, *--occurrence).pattern_length;
            found = next >= self->size ? next : exits[next];
        }
        alike = found == exit ? alike + 1 : 1;
        exit = exits[at] = found;
    }
    for (uint32_t begin = 0; alike == longest && begin < longest; begin++)
        exits[begin] = exit;
}

uint32_t chunk_exit(const replace_chunk *self, uint32_t begin)
{
    return begin < self->size ? self->exits[begin] : begin;
}

/* Both selections return the offset at which the last match ends, or `begin` if there is none. */

/* A single pattern overlaps itself either seldom or regularly, so this branch is predicted well. */
static uint32_t select_literal_matches(replace_chunk *self)
{
    const uint32_t length = self->table->longest_pattern;
    uint32_t covered = self->begin;
    uint32_t *kept = self->offsets;
    for (const uint32_t *next = kept, *const end = next + self->count; next < end; next++) {
        const uint32_t at = *next;
        if (at >= covered) {
            *kept++ = at;
            covered = at + length;
        }
    }
    self->count = kept - self->offsets;
    return covered;
}

/* Returns a bit for each of `count` occurrences that is a match, and moves *covered to the end
 * of the last. Overlaps within a set are unpredictable, so this does not branch on them. */
static inline uint32_t mark_matches(const replace_chunk *self, const uint32_t *occurrences,
                                    uint32_t count, uint32_t *covered)
{
    uint32_t matches = 0;
#pragma GCC unroll 8
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t at = occurrences[i];
        uint32_t length = STEP_LENGTH(self->steps[at]);
        if (__builtin_expect(length == STEP_LONG, 0))
            length = chunk_finding(self, at).pattern_length;
        const uint32_t is_match = __builtin_expect_with_probability(at >= *covered, 1, 0.5);
        matches |= is_match << i;
        *covered = is_match ? at + length : *covered;
    }
    return matches;
}

static uint32_t select_set_matches(const replace_kernels *kernels, replace_chunk *self)
{
    uint32_t covered = self->begin;
    uint32_t *const list = self->offsets;
    uint8_t *const bitmap = (uint8_t *)self->exits; /* The exits are no longer needed. */
    const uint32_t count = self->count;
    for (uint32_t i = 0; i < count; i += CHAR_BIT)
        bitmap[i / CHAR_BIT] = count - i >= CHAR_BIT
                                   ? mark_matches(self, list + i, CHAR_BIT, &covered)
                                   : mark_matches(self, list + i, count - i, &covered);
    /* Compacting is a separate loop, so that no load above waits for the address of a store. */
    self->count = kernels->compact_list(list, count, bitmap);
    return covered;
}

static int64_t growth_of(finding found)
{
    return (int64_t)found.replacement_length - found.pattern_length;
}

void chunk_select(const replace_kernels *kernels, replace_chunk *self, uint32_t begin,
                  bool may_overlap)
{
    self->begin = begin;
    uint32_t covered = begin;
    int64_t growth = 0;
    if (self->findings) {
        covered = select_set_matches(kernels, self);
        for (uint32_t i = 0; i < self->count; i++)
            growth += growth_of(chunk_finding(self, self->offsets[i]));
    } else if (self->count > 0) {
        covered = may_overlap ? select_literal_matches(self)
                              : self->offsets[self->count - 1] + self->table->longest_pattern;
        growth = self->count * growth_of(chunk_finding(self, 0));
    }
    self->end = max_u64(covered, self->size);
    self->output_size = (uint64_t)(self->end - begin + growth);
}

void chunk_shorten(replace_chunk *self, uint64_t room)
{
    uint32_t at = self->begin;
    uint64_t size = 0;
    uint32_t kept = 0;
    for (; kept < self->count; kept++) {
        const uint32_t offset = self->offsets[kept];
        const finding found = chunk_finding(self, offset);
        const uint64_t through = size + (offset - at) + found.replacement_length;
        if (through > room)
            break;
        size = through;
        at = offset + found.pattern_length;
    }
    const uint32_t gap_end = kept < self->count ? self->offsets[kept] : self->end;
    const uint32_t copied = min_u64(gap_end - at, room - size);
    self->count = kept;
    self->end = at + copied;
    self->output_size = size + copied;
}
