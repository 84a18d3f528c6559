/* Lists a chunk's occurrences by characters. character_search.h has the idea. */
#include "cpu/replace/job.h"
#include "support/spelling.h"
#include "support/text.h"

/* Trying a rule costs about as much as the automaton takes for this many bytes, and so does
 * comparing a vector's worth of it. */
#define RULE_COST 2
#define COMPARED_AT_ONCE 32
/* Enough effort that a short text seldom causes the automaton to be built. */
#define SPARE_EFFORT (4 * KIB)

/* ---- The window's memory -------------------------------------------------------------------- */

static size_t window_room(const replace_job *job)
{
    const size_t size = job->chunk_size + job->table->longest_pattern + 2 * FWY_REPLACE_CONTEXT;
    /* Each bitmap then fills whole cache lines. */
    return round_up(size + 2 * BITMAP_BLOCK, 8 * CACHE_LINE);
}

size_t character_scratch_size(const replace_job *job)
{
    const size_t room = window_room(job);
    return room * (sizeof(uint8_t) + sizeof(uint16_t) + 2 * sizeof(uint32_t) + sizeof(finding)) +
           3 * room / 8;
}

static void *take(uint8_t **scratch, size_t size)
{
    *scratch += size;
    return *scratch - size;
}

static character_window open_window(const replace_job *job, const replace_chunk *chunk,
                                    uint8_t **scratch)
{
    const uint8_t *const input = fwy_span_data(&job->job->inputs[0]);
    const size_t room = window_room(job);
    const size_t reach = chunk->size + chunk->table->longest_pattern - 1 + FWY_REPLACE_CONTEXT;
    character_window self = {.lead = min_u64(chunk->text - input, FWY_REPLACE_CONTEXT)};
    self.text = chunk->text - self.lead;
    self.size = self.lead + min_u64(reach, chunk->available);
    self.may_begin = take(scratch, room / 8);
    self.may_end = take(scratch, room / 8);
    self.padding = take(scratch, room / 8);
    self.folded = take(scratch, room);
    self.list = take(scratch, room * sizeof *self.list);
    self.symbols = take(scratch, room * sizeof *self.symbols);
    self.origins = take(scratch, room * sizeof *self.origins);
    self.findings = take(scratch, room * sizeof *self.findings);
    return self;
}

/* ---- Reading characters --------------------------------------------------------------------- */

/* Sets a character's `bits`, from number `index` on. */
static void bitmap_add(uint64_t *bitmap, size_t index, uint64_t bits)
{
    bitmap[index / 64] |= bits << index % 64;
    if (index % 64 > 64 - FWY_REPLACE_CONTEXT)
        bitmap[index / 64 + 1] |= bits >> (64 - index % 64);
}

static uint64_t low_bits(size_t count)
{
    return count < 64 ? (UINT64_C(1) << count) - 1 : UINT64_MAX;
}

/* Reads the characters that the kernel listed. Returns whether any needed padding. */
static bool read_others(const character_tables *tables, const character_window *self,
                        uint32_t count)
{
    bool has_padding = false;
    for (uint32_t i = 0; i < count; i++) {
        const size_t start = self->list[i];
        size_t end = start;
        const uint32_t entry =
            character_entry(tables, character_read(self->text, self->size, &end));
        const uint64_t own_bytes = (1U << (end - start)) - 1;
        bitmap_add(self->may_end, start, own_bytes - 1);
        if (entry & ENTRY_IS_WORD)
            bitmap_add(self->may_begin, start, own_bytes);
        if (ENTRY_FOLD(entry) == 0)
            continue;
        uint8_t folded[FWY_REPLACE_CONTEXT];
        const size_t size = character_write(ENTRY_FOLD(entry), folded);
        for (size_t at = 0; at < size; at++)
            self->folded[end - size + at] = folded[at];
        if (size < end - start) {
            if (!has_padding)
                memset(self->padding, 0, (window_blocks(self) + 1) * sizeof *self->padding);
            has_padding = true;
            bitmap_add(self->padding, start, low_bits(end - start - size));
        }
    }
    return has_padding;
}

static void find_boundaries(const character_window *self)
{
    uint64_t follows_word = 0;
    for (size_t block = 0; block < window_blocks(self); block++) {
        const uint64_t words = self->may_begin[block];
        const uint64_t continuations = self->may_end[block];
        self->may_begin[block] = ~(continuations | words << 1 | follows_word);
        self->may_end[block] = ~(continuations | words);
        follows_word = words >> 63;
    }
}

static void mark_after_each(const character_window *self, const char *mark, uint64_t *bitmap)
{
    const size_t length = strlen(mark);
    const uint8_t *const end = self->text + self->size;
    for (const uint8_t *at = self->text; (at = memchr(at, mark[0], end - at)); at++)
        if (length == 1 || text_starts_with(at, end - at, mark))
            bitmap_add(bitmap, at + length - self->text, 1);
}

static void keep_line_starts(const character_window *self)
{
    uint64_t *const starts = (uint64_t *)self->list;
    memset(starts, 0, (window_blocks(self) + 1) * sizeof *starts);
    starts[0] = 1;
    mark_after_each(self, "\n", starts);
    mark_after_each(self, "\xef\xbb\xbf", starts);
    for (size_t block = 0; block < window_blocks(self); block++)
        self->may_begin[block] &= starts[block];
}

static void keep_beginnings_within(const character_window *self, size_t first, size_t end)
{
    for (size_t block = 0; block <= first / 64; block++)
        self->may_begin[block] &= ~low_bits(first - block * 64);
    for (size_t block = end / 64; block < window_blocks(self); block++)
        self->may_begin[block] &= low_bits(end - min_u64(end, block * 64));
}

/* Returns whether the window has padding. */
static bool read_window(const replace_job *job, const replace_chunk *chunk,
                        const character_window *self)
{
    const uint32_t others = job->kernels->characters->read_plain(job->characters, self);
    const bool has_padding = read_others(job->characters->tables, self, others);
    find_boundaries(self);
    if (job->characters->flags & FWY_REPLACE_LINE_START)
        keep_line_starts(self);
    keep_beginnings_within(self, self->lead + chunk->first, self->lead + chunk->size);
    return has_padding;
}

/* ---- Comparing what passes the filter ------------------------------------------------------- */

static bool has_bit(const uint64_t *bitmap, size_t index)
{
    return bitmap[index / 64] >> index % 64 & 1;
}

/* Makes the window's findings those of the chunk's occurrences, in order. */
static void adopt_findings(replace_chunk *chunk, const finding *findings)
{
    for (uint32_t i = 0; i < chunk->count; i++)
        chunk->steps[chunk->offsets[i]] =
            STEP_TO(i, (uint32_t)min_u64(findings[i].pattern_length, STEP_LONG));
    chunk->findings = findings;
}

/* The longest rule of a bucket that occurs at `start`, with a length of 0 if none does. */
static finding try_bucket(const replace_job *job, const character_window *self, size_t start,
                          uint32_t first_rule, int64_t *allowance)
{
    finding best = {0};
    for (uint32_t index = first_rule; index != NO_RULE && *allowance > 0;
         index = job->characters->next_rules[index]) {
        const fwy_replace_rule *const rule = &fwy_replace_rules(job->table)[index];
        const uint32_t length = rule->pattern_length;
        *allowance -= RULE_COST * (1 + length / COMPARED_AT_ONCE);
        if (length > best.pattern_length && start + length <= self->size &&
            has_bit(self->may_end, start + length) &&
            memcmp(self->folded + start, fwy_replace_string(job->table, rule->pattern_offset),
                   length) == 0)
            best = (finding){index, length, rule->replacement_offset, rule->replacement_length};
    }
    return best;
}

/* Returns false if it would be faster to walk the whole chunk. */
static bool find_by_filter(const replace_job *job, replace_chunk *chunk,
                           const character_window *self)
{
    uint32_t *const candidates = chunk->exits;
    const uint32_t count = job->kernels->characters->filter(job->characters, self, candidates);
    if (count == UINT32_MAX)
        return false;
    /* With many rules these loads miss the cache, and in a loop of their own they overlap. */
    for (uint32_t i = 0; i < count; i++)
        candidates[i] = job->characters->first_rules[candidates[i]];
    int64_t allowance = self->size + SPARE_EFFORT;
    uint32_t found = 0;
    for (uint32_t i = 0; i < count; i++) {
        self->findings[found] = try_bucket(job, self, self->list[i], candidates[i], &allowance);
        chunk->offsets[found] = self->list[i] - self->lead;
        found += self->findings[found].pattern_length > 0;
    }
    chunk->count = found;
    adopt_findings(chunk, self->findings);
    return allowance > 0;
}

/* ---- The automaton over the whole chunk ----------------------------------------------------- */

static bool find_by_walking(replace_job *job, replace_chunk *chunk, const character_window *self)
{
    const automaton *const patterns = replace_job_automaton(job);
    if (!patterns)
        return false;
    job->kernels->characters->make_symbols(self);
    chunk->findings = patterns->findings;
    chunk_find_symbols(job->kernels, patterns, chunk, self->symbols + self->lead,
                       self->size - self->lead);
    uint32_t *const offsets = chunk->offsets;
    uint32_t kept = 0;
    for (uint32_t i = 0, count = chunk->count; i < count; i++) {
        const uint32_t offset = offsets[kept] = offsets[i];
        kept += has_bit(self->may_begin, self->lead + offset);
    }
    chunk->count = kept;
    return true;
}

static bool find_in_window(replace_job *job, replace_chunk *chunk, const character_window *self)
{
    return find_by_filter(job, chunk, self) || find_by_walking(job, chunk, self);
}

/* ---- Characters that got shorter ------------------------------------------------------------ */

static void move_bit(uint64_t *bitmap, size_t from, size_t to)
{
    const uint64_t bit = has_bit(bitmap, from);
    bitmap[to / 64] = (bitmap[to / 64] & ~(UINT64_C(1) << to % 64)) | bit << to % 64;
}

/* The same window, closed up over its padding. */
static character_window remove_padding(const character_window *self)
{
    character_window closed = *self;
    closed.size = closed.lead = 0;
    for (uint32_t at = 0, origin = 0;; origin = ++at) {
        while (has_bit(self->padding, at))
            at++;
        closed.origins[closed.size] = origin;
        move_bit(closed.may_begin, origin, closed.size);
        move_bit(closed.may_end, origin, closed.size);
        if (at == self->size)
            break;
        closed.folded[closed.size++] = self->folded[at];
        closed.lead += at < self->lead;
    }
    keep_beginnings_within(&closed, 0, closed.size);
    return closed;
}

/* A stretched match is longer than its rule says, so each occurrence gets a finding of its own. */
static bool find_stretched(replace_job *job, replace_chunk *chunk, const character_window *self)
{
    const character_window closed = remove_padding(self);
    replace_chunk shorter = *chunk;
    shorter.first = 0;
    shorter.size = min_u64(chunk->size, closed.size - closed.lead);
    if (!find_in_window(job, &shorter, &closed))
        return false;
    chunk->count = shorter.count;
    for (uint32_t i = 0; i < chunk->count; i++) {
        const uint32_t *const origins = closed.origins + closed.lead + chunk->offsets[i];
        finding found = chunk_finding(&shorter, chunk->offsets[i]);
        found.pattern_length = origins[found.pattern_length] - origins[0];
        self->findings[i] = found;
        chunk->offsets[i] = origins[0] - self->lead;
    }
    adopt_findings(chunk, self->findings);
    return true;
}

bool chunk_find_characters(replace_job *job, replace_chunk *chunk, uint8_t *scratch)
{
    const character_window window = open_window(job, chunk, &scratch);
    const bool has_padding = read_window(job, chunk, &window);
    return (has_padding ? find_stretched : find_in_window)(job, chunk, &window);
}
