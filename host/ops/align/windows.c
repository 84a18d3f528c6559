#include "ops/align/windows.h"

#include <inttypes.h>
#include <stdlib.h>

/* A short window is quick to trace, but the overlap is searched twice. */
#define SHORTEST_WINDOW 1024
#define USUAL_OVERLAPS 8
#define FEWEST_OVERLAPS 3
#define LONGEST_USUAL_WINDOW 32000 /* the CPU's fastest kernels take all up to here */

#define WINDOWS_PER_STEP 64

int64_t best_possible_score(const fwy_align_scoring *scoring, text query)
{
    uint64_t counts[FWY_ALIGN_CODES] = {0};
    for (size_t place = 0; place < query.size; place++)
        counts[fwy_align_code((uint8_t)query.data[place])]++;
    int64_t most = 0;
    for (size_t code = 0; code < FWY_ALIGN_CODES; code++) {
        int8_t best = 0;
        for (size_t other = 0; counts[code] && other < FWY_ALIGN_CODES; other++)
            best = scoring->matrix[code][other] > best ? scoring->matrix[code][other] : best;
        most += best * (int64_t)counts[code];
    }
    return most;
}

uint32_t alignment_reach(const fwy_align_scoring *scoring, size_t query_length, int64_t most,
                         int32_t least)
{
    if (scoring->extend == 0 || fwy_align_reach(scoring, query_length, 0) > INT32_MAX)
        return UNBOUNDED_REACH;
    /* No best alignment scores less than one that takes no letter of the target. */
    const int64_t of_nothing = fwy_align_border(scoring, (uint32_t)query_length);
    const int64_t spare = most - (least > of_nothing ? least : of_nothing) - scoring->open;
    const uint64_t gap_letters = spare < 0 ? 0 : (uint64_t)spare / (uint64_t)scoring->extend + 1;
    return (uint32_t)min_u64(query_length + gap_letters, UNBOUNDED_REACH);
}

uint32_t window_length(uint32_t reach)
{
    const uint64_t usual = max_u64((uint64_t)USUAL_OVERLAPS * reach, SHORTEST_WINDOW);
    const uint64_t least = min_u64((uint64_t)FEWEST_OVERLAPS * reach, MAX_SEQUENCE_LENGTH);
    return (uint32_t)max_u64(min_u64(usual, LONGEST_USUAL_WINDOW), least);
}

uint32_t windows_frame_length(const window_set *self, target_window window)
{
    const uint32_t length = sequences_records(self->targets)[window.target].length;
    return self->codons ? frame_length(length, window.frame) : length;
}

void windows_read(const window_set *self, target_window window, uint32_t count, char *letters)
{
    const text target = sequences_letters(self->targets, window.target);
    if (self->codons)
        translate(self->codons, target, window.frame, window.begin, count, letters);
    else
        memcpy(letters, target.data + window.begin, count);
}

static fwy_status list_frame(window_set *self, target_window next, uint32_t reach)
{
    const uint32_t total = windows_frame_length(self, next);
    const uint32_t length = window_length(reach);
    for (;; next.begin += length - reach) {
        if (self->made->count == MAX_SEQUENCE_COUNT)
            return fail(FWY_BAD_INPUT, "the targets have more parts than the limit of %" PRIu32,
                        MAX_SEQUENCE_COUNT);
        const sequence_record record = {.length = (uint32_t)min_u64(total - next.begin, length)};
        TRY(bytes_append(&self->made->records, &record, sizeof record));
        TRY(bytes_append(&self->windows, &next, sizeof next));
        self->made->count++;
        if (next.begin + record.length == total)
            return FWY_OK;
    }
}

typedef struct window_filling {
    const window_set *set;
    uint8_t *sorted;
} window_filling;

static void fill_windows(void *context, uint64_t step, uint32_t lane)
{
    (void)lane;
    const window_filling *const self = context;
    const fwy_sequences *const made = self->set->made;
    const uint64_t end = min_u64((step + 1) * WINDOWS_PER_STEP, made->count);
    for (uint32_t place = (uint32_t)step * WINDOWS_PER_STEP; place < end; place++)
        windows_read(self->set, window_at(self->set, place), sequences_records(made)[place].length,
                     (char *)self->sorted + sequences_offset(made, place));
}

fwy_status windows_cut(window_set *self, const call *call, uint32_t reach)
{
    self->sequences = self->targets;
    if (!self->codons && sequences_longest(self->targets) <= window_length(reach))
        return FWY_OK;
    self->sequences = self->made = calloc(1, sizeof *self->made);
    if (!self->made)
        return fail_no_memory();
    for (uint32_t target = 0; target < self->targets->count; target++)
        for (uint32_t frame = 0; frame < (self->codons ? FRAME_COUNT : 1); frame++)
            TRY(list_frame(self, (target_window){target, frame}, reach));
    window_filling filling = {self};
    TRY(sequences_lay_out(self->made, &filling.sorted));
    call_parallel_for(call, divide_up(self->made->count, WINDOWS_PER_STEP), fill_windows, &filling);
    blob_seal(self->made->sorted);
    return FWY_OK;
}

void windows_close(window_set *self)
{
    fwy_sequences_close(self->made);
    bytes_free(&self->windows);
}
