/* Lists a chunk's occurrences by characters. character_search.h has the idea. */
#include "cpu/replace/job.h"
#include "support/spelling.h"
#include "support/text.h"

/* A step of a lone walk waits for the one before, and so costs about this many interleaved ones. */
#define LONE_STEP_COST 4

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
    return room * (sizeof(uint8_t) + sizeof(uint16_t) + sizeof(uint32_t) + sizeof(finding)) +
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
    return self;
}

/* ---- Reading characters --------------------------------------------------------------------- */

/* Sets the lowest eight of `bits`, from number `index` on. */
static void bitmap_add(uint64_t *bitmap, size_t index, uint64_t bits)
{
    bitmap[index / 64] |= bits << index % 64;
    bitmap[index / 64 + 1] |= bits >> 1 >> (63 - index % 64);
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
        const uint64_t own_bytes = low_bits(end - start);
        bitmap_add(self->may_begin, start, entry & ENTRY_IS_WORD ? own_bytes : 0);
        bitmap_add(self->may_end, start, own_bytes - 1);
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

/* ---- The automaton over what passes the filter ---------------------------------------------- */

static uint32_t reach_of(const replace_chunk *chunk, uint32_t noted)
{
    return noted == REACH_UNKNOWN ? chunk->table->longest_pattern : noted;
}

static uint32_t walk_back(const automaton *patterns, const character_window *self, size_t start,
                          size_t end)
{
    uint32_t step = 0;
    for (size_t at = end; at > start; at--) {
        const uint32_t may_end = self->may_end[at / 64] >> at % 64 & 1;
        const uint32_t class = patterns->classes[self->folded[at - 1] | may_end * SYMBOL_MAY_END];
        step = STEP_STATE(step) < patterns->dense_count
                   ? patterns->rows[STEP_STATE(step) * patterns->class_count + class]
                   : automaton_step(patterns, STEP_STATE(step), class);
    }
    return step;
}

/* Returns false if it would be faster to walk the whole chunk. */
static bool find_by_filter(const replace_job *job, replace_chunk *chunk,
                           const character_window *self)
{
    uint32_t *const reaches = chunk->exits;
    const uint32_t count = job->kernels->characters->filter(job->characters, self, reaches);
    if (count == UINT32_MAX)
        return false;
    uint64_t steps = 0;
    for (uint32_t i = 0; i < count; i++)
        steps += reach_of(chunk, reaches[i]);
    if (steps * LONE_STEP_COST > self->size)
        return false;
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t start = self->list[i];
        const uint32_t end = min_u64(start + reach_of(chunk, reaches[i]), self->size);
        const uint32_t step = walk_back(job->set, self, start, end);
        chunk->steps[start - self->lead] = step;
        chunk->offsets[chunk->count] = start - self->lead;
        chunk->count += STEP_LENGTH(step) != 0;
    }
    return true;
}

/* ---- The automaton over the whole chunk ----------------------------------------------------- */

static bool may_begin_at(const character_window *self, size_t offset)
{
    return bitmap_from(self->may_begin, self->lead + offset) & 1;
}

static void find_by_walking(const replace_job *job, replace_chunk *chunk,
                            const character_window *self)
{
    chunk_find_symbols(job->kernels, job->set, chunk, self->symbols + self->lead,
                       self->size - self->lead);
    uint32_t *const offsets = chunk->offsets;
    uint32_t kept = 0;
    for (uint32_t i = 0, count = chunk->count; i < count; i++) {
        const uint32_t offset = offsets[kept] = offsets[i];
        kept += may_begin_at(self, offset);
    }
    chunk->count = kept;
}

/* Closes the chunk's symbols up over the padding, and returns how many are left. The list gets the
 * offset at which each began, padding included, and the one at which the last ended. */
static uint32_t remove_padding(const character_window *self)
{
    uint16_t *const symbols = self->symbols + self->lead;
    uint32_t count = 0;
    self->list[0] = 0;
    for (uint32_t at = 0; at < self->size - self->lead; at++) {
        if (!(bitmap_from(self->padding, self->lead + at) & 1)) {
            symbols[count++] = symbols[at];
            self->list[count] = at + 1;
        }
    }
    return count;
}

/* A stretched match is longer than its rule says, so each occurrence gets a finding of its own. */
static void find_stretched(const replace_job *job, replace_chunk *chunk,
                           const character_window *self, finding *findings)
{
    const uint32_t symbol_count = remove_padding(self);
    replace_chunk closed_up = *chunk;
    closed_up.first = 0;
    closed_up.size = min_u64(chunk->size, symbol_count);
    chunk_find_symbols(job->kernels, job->set, &closed_up, self->symbols + self->lead,
                       symbol_count);
    for (uint32_t i = 0; i < closed_up.count; i++) {
        const uint32_t at = closed_up.offsets[i];
        const uint32_t offset = self->list[at];
        if (!may_begin_at(self, offset))
            continue;
        finding found = chunk_finding(&closed_up, at);
        found.pattern_length = self->list[at + found.pattern_length] - offset;
        findings[chunk->count] = found;
        chunk->offsets[chunk->count++] = offset;
    }
    for (uint32_t i = 0; i < chunk->count; i++)
        chunk->steps[chunk->offsets[i]] =
            STEP_TO(i, (uint32_t)min_u64(findings[i].pattern_length, STEP_LONG));
    chunk->findings = findings;
}

void chunk_find_characters(const replace_job *job, replace_chunk *chunk, uint8_t *scratch)
{
    const character_window window = open_window(job, chunk, &scratch);
    const bool has_padding = read_window(job, chunk, &window);
    if (!has_padding && find_by_filter(job, chunk, &window))
        return;
    job->kernels->characters->make_symbols(&window);
    if (has_padding)
        find_stretched(job, chunk, &window, (finding *)scratch);
    else
        find_by_walking(job, chunk, &window);
}
