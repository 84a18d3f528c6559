/* A guess is taken only if the true cursor stands exactly at its start, under the same codes. The
 * cursor walks whatever no guess covers: trailers and members' headers, stored and stray fixed
 * blocks, and anything damaged, where it stops. */
#include "gpu/tiles/inflate_plan.h"

#include <stdlib.h>

/* The input for each entry of a list. Streams of smaller blocks or members are mostly overhead. */
#define INPUT_PER_FOUND 512
#define INPUT_PER_RUN 128
#define INPUT_PER_READ_CODES 2048
#define INPUT_PER_TRAILER 512
#define SPARE_ENTRIES 256

/* Starting a run costs a team about as much as this many plain bytes. */
#define RUN_COST 2048

/* Walking this far takes about as long as starting a new wave, which has the right codes. */
#define MOST_UNGUESSED_BITS (8 * 512 * KIB)

/* A step can build tables. */
#define STEP_WORK 8

wave_plan *plan_open(const fwy_job *job, packed_bits packed, uint64_t wave_input)
{
    wave_plan *const self = calloc(1, sizeof *self);
    if (!self)
        return NULL;
    wave_limits *const most = &self->most;
    most->found = (uint32_t)(wave_input / INPUT_PER_FOUND + SPARE_ENTRIES);
    most->probes = (uint32_t)(most->found + 1 + divide_up(8 * wave_input, ROUND_BITS));
    most->runs = (uint32_t)(wave_input / INPUT_PER_RUN + SPARE_ENTRIES);
    most->read_codes = (uint32_t)(wave_input / INPUT_PER_READ_CODES + SPARE_ENTRIES);
    most->trailers = (uint32_t)(wave_input / INPUT_PER_TRAILER + SPARE_ENTRIES);
    self->found = malloc(most->found * sizeof *self->found);
    self->results = malloc(most->probes * sizeof *self->results);
    self->probes = malloc(most->probes * sizeof *self->probes);
    self->runs = malloc(most->runs * sizeof *self->runs);
    self->tiles = malloc((most->runs + 1) * sizeof *self->tiles);
    self->read_codes = malloc(most->read_codes * sizeof *self->read_codes);
    self->trailers = malloc(most->trailers * sizeof *self->trailers);
    if (!self->found || !self->results || !self->probes || !self->runs || !self->tiles ||
        !self->read_codes || !self->trailers) {
        plan_close(self);
        return NULL;
    }
    cursor_begin(&self->cursor, job, packed);
    self->cursor.ends = &self->ends;
    return self;
}

void plan_close(wave_plan *self)
{
    if (!self)
        return;
    free(self->found);
    free(self->results);
    free(self->probes);
    free(self->runs);
    free(self->tiles);
    free(self->read_codes);
    free(self->trailers);
    free(self->ends.list);
    free(self);
}

bool plan_begin(wave_plan *self, uint32_t end_bit, uint64_t room)
{
    inflate_cursor *const cursor = &self->cursor;
    self->count = (wave_limits){0};
    self->tile_count = self->next_found = self->next_probe = 0;
    self->unguessed_bits = 0;
    self->end_bit = end_bit;
    self->plain_start = cursor->produced;
    cursor->room = cursor->produced + room;

    /* Outside a block, fixed codes are as good a guess as any. */
    self->codes = FIXED_CODES;
    if (cursor->place.phase != FWY_INFLATE_CODED)
        return true;
    uint8_t fixed[CODE_SET_SIZE];
    list_fixed_lengths(fixed);
    if (memcmp(fixed, cursor->place.lengths, sizeof fixed) != 0)
        self->codes = OPENING_CODES;
    return cursor_build_tables(cursor);
}

/* ---- Guesses -------------------------------------------------------------------------------- */

static int compare_headers(const void *left, const void *right)
{
    const uint32_t left_bit = ((const found_header *)left)->bit;
    const uint32_t right_bit = ((const found_header *)right)->bit;
    return (left_bit > right_bit) - (left_bit < right_bit);
}

static void skip_passed_headers(wave_plan *self)
{
    while (self->next_found < self->count.found &&
           self->found[self->next_found].bit < plan_bit(self))
        self->next_found++;
}

void plan_probes(wave_plan *self, uint32_t probe_bits)
{
    qsort(self->found, self->count.found, sizeof *self->found, compare_headers);
    found_header header = {.body_bit = plan_bit(self), .codes = self->codes};
    skip_passed_headers(self);
    for (uint32_t next = self->next_found;; header = self->found[next++]) {
        const uint32_t end = next < self->count.found ? self->found[next].bit : self->end_bit;
        for (uint32_t bit = header.body_bit; bit < end && self->count.probes < self->most.probes;
             bit += probe_bits)
            self->probes[self->count.probes++] =
                (token_probe){bit, (uint32_t)min_u64(bit + probe_bits, end), header.codes,
                              bit > header.body_bit ? RUN_UP_SIZE : 0};
        if (next == self->count.found)
            break;
    }
}

static bool is_within_input(const wave_plan *self, uint32_t bit)
{
    return bit <= 8 * self->cursor.packed.size;
}

/* `plain_start` is the run's place in the job's output. */
static void add_run(wave_plan *self, token_run run, uint64_t plain_start, uint64_t tile_size)
{
    if (run.plain_size == 0)
        return;
    const bool starts_tile = self->tile_count == 0 || self->tile_cost >= tile_size;
    if (starts_tile) {
        self->tiles[self->tile_count++] = (run_tile){
            self->count.runs, (uint32_t)(MARKER_COUNT + plain_start - self->plain_start)};
        self->tile_cost = 0;
    }
    self->tile_cost += max_u64(run.plain_size, (run.end_bit - run.bit) / 8);
    token_run *const end = self->runs + self->count.runs;
    if (!starts_tile && end[-1].end_bit == run.bit && end[-1].codes == run.codes) {
        end[-1].end_bit = run.end_bit;
        end[-1].plain_size += run.plain_size;
    } else {
        *end = run;
        self->count.runs++;
        self->tile_cost += RUN_COST;
    }
}

static void change_codes(wave_plan *self, uint32_t codes, const found_header *unread_header)
{
    if (codes != self->codes)
        self->unguessed_bits = 0;
    self->codes = codes;
    self->unread_header = unread_header;
}

static bool take_found_header(wave_plan *self)
{
    const uint32_t bit = plan_bit(self);
    skip_passed_headers(self);
    const found_header *const header = &self->found[self->next_found];
    if (self->next_found == self->count.found || header->bit != bit ||
        !is_within_input(self, header->body_bit))
        return false;
    fwy_inflate_place *const place = &self->cursor.place;
    place->is_final = peek_bits(self->cursor.packed, bit) & 1;
    place->bit = place->codes_bit = self->cursor.first_bit + header->body_bit;
    place->phase = FWY_INFLATE_CODED;
    change_codes(self, header->codes, header);
    return true;
}

/* The probe that the cursor is within or before, or NULL. */
static const token_probe *next_probe(wave_plan *self)
{
    while (self->next_probe < self->count.probes &&
           self->probes[self->next_probe].limit <= plan_bit(self))
        self->next_probe++;
    return self->next_probe < self->count.probes ? &self->probes[self->next_probe] : NULL;
}

static bool probe_holds(const wave_plan *self, const probe_result *result)
{
    const inflate_cursor *const cursor = &self->cursor;
    return result->bit == plan_bit(self) && result->end_bit > result->bit &&
           is_within_input(self, result->end_bit) && !(result->flags & PROBE_IS_INVALID) &&
           !(result->flags & PROBE_HAS_CROSSED && cursor->place.is_final) &&
           result->reach <= (int64_t)cursor->produced - cursor->member_start &&
           result->plain_size <= cursor->room - cursor->produced;
}

static void take_probe(wave_plan *self, const probe_result *result, uint64_t tile_size)
{
    inflate_cursor *const cursor = &self->cursor;
    add_run(self, (token_run){result->bit, result->end_bit, result->plain_size, self->codes},
            cursor->produced, tile_size);
    cursor->produced += result->plain_size;
    cursor->place.bit = cursor->first_bit + result->end_bit;
    if (result->flags & PROBE_ENDS_BLOCK)
        cursor_end_block(cursor);
}

/* ---- Walking -------------------------------------------------------------------------------- */

/* Reading a header takes microseconds, so it is left until the cursor needs the lengths. */
static void read_codes_in_force(wave_plan *self)
{
    if (self->unread_header && self->cursor.place.phase == FWY_INFLATE_CODED) {
        fwy_inflate_place place = self->cursor.place;
        uint64_t bit = self->unread_header->bit + BLOCK_HEADER_BITS;
        if (!read_dynamic_lengths(self->cursor.packed, &bit, place.lengths))
            memset(place.lengths, 0, sizeof place.lengths);
        cursor_jump(&self->cursor, &place);
    }
    self->unread_header = NULL;
}

static cursor_outcome walk_tokens(wave_plan *self, uint32_t stop_bit, uint64_t tile_size)
{
    inflate_cursor *const cursor = &self->cursor;
    const uint64_t start = cursor->produced;
    token_run run = {.bit = plan_bit(self), .codes = self->codes};
    read_codes_in_force(self);
    cursor_skip_tokens(cursor, cursor->first_bit + stop_bit);
    /* The run leaves out an end symbol, since the cursor passes any padding with it. */
    run.end_bit = plan_bit(self);
    const cursor_outcome outcome = cursor_step(cursor, 0);
    if (cursor->place.phase == FWY_INFLATE_CODED)
        run.end_bit = plan_bit(self);
    run.plain_size = (uint32_t)(cursor->produced - start);
    add_run(self, run, start, tile_size);
    return outcome;
}

static cursor_outcome pass_tokens(wave_plan *self, uint64_t tile_size)
{
    const uint32_t bit = plan_bit(self);
    const token_probe *const probe = next_probe(self);
    if (!probe || probe->codes != self->codes) {
        const cursor_outcome outcome = walk_tokens(self, bit + ROUND_BITS, tile_size);
        self->unguessed_bits += plan_bit(self) - bit;
        return outcome;
    }
    const probe_result *const result = &self->results[self->next_probe];
    if (!probe_holds(self, result))
        return walk_tokens(self, result->bit > bit ? result->bit : probe->limit, tile_size);
    take_probe(self, result, tile_size);
    return CURSOR_GOES_ON;
}

static cursor_outcome pass_header(wave_plan *self)
{
    if (take_found_header(self))
        return CURSOR_GOES_ON;
    inflate_cursor *const cursor = &self->cursor;
    const cursor_outcome outcome = cursor_step(cursor, 0);
    if (cursor->place.phase != FWY_INFLATE_CODED) {
        /* No probe passes a stored block, so a stream of flushes gains nothing from a new wave. */
        self->unguessed_bits = 0;
        return outcome;
    }
    if (cursor->has_fixed_tables) {
        change_codes(self, FIXED_CODES, NULL);
    } else {
        memcpy(self->read_codes[self->count.read_codes], cursor->place.lengths, CODE_SET_SIZE);
        change_codes(self, plan_first_read_codes(self) + self->count.read_codes++, NULL);
    }
    return outcome;
}

static cursor_outcome pass_stored(wave_plan *self, uint64_t tile_size)
{
    const uint64_t start = self->cursor.produced;
    const uint32_t bit = plan_bit(self);
    const cursor_outcome outcome = cursor_step(&self->cursor, 0);
    const uint32_t size = (uint32_t)(self->cursor.produced - start);
    add_run(self, (token_run){bit, bit + 8 * size, size, NO_CODES}, start, tile_size);
    return outcome;
}

/* It goes on to the next member's header, so that a wave never starts between members. */
static cursor_outcome pass_trailer(wave_plan *self)
{
    const fwy_inflate_place *const place = &self->cursor.place;
    passed_trailer trailer = {
        .bit = place->bit, .member = place->member, .member_offset = place->member_offset};
    self->ends.count = 0;
    const cursor_outcome outcome = cursor_step(&self->cursor, 0);
    if (outcome != CURSOR_GOES_ON)
        return outcome;
    trailer.end = self->ends.list[0];
    self->trailers[self->count.trailers++] = trailer;
    return cursor_step(&self->cursor, 0);
}

static bool has_wave_ended(const wave_plan *self)
{
    return (plan_bit(self) >= self->end_bit && self->end_bit < 8 * self->cursor.packed.size) ||
           self->count.runs == self->most.runs || self->count.read_codes == self->most.read_codes ||
           self->count.trailers == self->most.trailers ||
           self->unguessed_bits >= MOST_UNGUESSED_BITS;
}

cursor_outcome plan_runs(wave_plan *self, uint64_t tile_size, build_progress *progress)
{
    cursor_outcome outcome = CURSOR_GOES_ON;
    while (outcome == CURSOR_GOES_ON && !has_wave_ended(self) &&
           build_continues(progress, STEP_WORK)) {
        const fwy_inflate_phase phase = self->cursor.place.phase;
        if (phase == FWY_INFLATE_CODED)
            outcome = pass_tokens(self, tile_size);
        else if (phase == FWY_INFLATE_BLOCK)
            outcome = pass_header(self);
        else if (phase == FWY_INFLATE_STORED)
            outcome = pass_stored(self, tile_size);
        else
            outcome = pass_trailer(self);
    }
    read_codes_in_force(self);
    self->tiles[self->tile_count] = (run_tile){
        self->count.runs, (uint32_t)(MARKER_COUNT + self->cursor.produced - self->plain_start)};
    return outcome;
}
