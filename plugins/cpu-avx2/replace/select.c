#include "common/util.h"
#include "cpu-avx2/replace/chunk.h"

/* Working backwards, an offset has the exit of the offset that it leads to. No chain of matches can
 * jump a pattern's length of offsets that agree, so the work ends there, which in real text is at
 * once. */
void chunk_find_exits(chunk *self)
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

uint32_t chunk_exit(const chunk *self, uint32_t begin)
{
    return begin < self->size ? self->exits[begin] : begin;
}

/* Thins the list without a branch. Returns where the last match ends, or `begin`. */
static inline __attribute__((always_inline)) uint32_t thin(chunk *self, bool is_set)
{
    const uint32_t *const steps = self->steps;
    uint32_t length = self->table->longest_pattern;
    uint32_t covered = self->begin;
    uint32_t *kept = self->offsets;
    for (const uint32_t *next = kept, *const end = next + self->count; next < end; next++) {
        const uint32_t at = *kept = *next;
        if (is_set) {
            length = STEP_LENGTH(steps[at]);
            if (__builtin_expect(length == STEP_LONG, 0))
                length = chunk_finding(self, at).pattern_length;
        }
        const bool is_match = __builtin_expect_with_probability(at >= covered, 1, 0.5);
        kept += is_match;
        covered = is_match ? at + length : covered;
    }
    self->count = kept - self->offsets;
    return covered;
}

static int64_t gain_of(finding found)
{
    return (int64_t)found.replacement_length - found.pattern_length;
}

void chunk_select(chunk *self, uint32_t begin, bool may_overlap)
{
    self->begin = begin;
    uint32_t covered = begin;
    int64_t gain = 0;
    if (self->findings) {
        covered = thin(self, true);
        for (uint32_t i = 0; i < self->count; i++)
            gain += gain_of(chunk_finding(self, self->offsets[i]));
    } else if (self->count > 0) {
        covered = may_overlap ? thin(self, false)
                              : self->offsets[self->count - 1] + self->table->longest_pattern;
        gain = self->count * gain_of(chunk_finding(self, 0));
    }
    self->end = max_u64(covered, self->size);
    self->output_size = (uint64_t)(self->end - begin + gain);
}

void chunk_shorten(chunk *self, uint64_t room)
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
