#include "ops/align/sequences.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "support/util.h"

#define DIGIT_BITS 8

/* One pass of a radix sort that puts the longest first. */
static void sort_by_digit(const fwy_sequences *self, uint32_t shift, const uint32_t *places,
                          uint32_t *sorted)
{
    const sequence_record *const records = sequences_records(self);
    uint32_t ends[1 << DIGIT_BITS] = {0};
    for (uint32_t place = 0; place < self->count; place++)
        ends[(uint8_t) ~(records[place].length >> shift)]++;
    for (size_t digit = 1; digit < COUNT_OF(ends); digit++)
        ends[digit] += ends[digit - 1];
    for (uint32_t k = self->count; k-- > 0;)
        sorted[--ends[(uint8_t) ~(records[places[k]].length >> shift)]] = places[k];
}

static fwy_status sort_places(fwy_sequences *self, uint32_t longest)
{
    const size_t size = ((size_t)self->count + 1) * sizeof *self->places;
    uint32_t *spare = malloc(size);
    self->places = malloc(size);
    if (!spare || !self->places) {
        free(spare);
        return fail_no_memory();
    }
    for (uint32_t place = 0; place < self->count; place++)
        self->places[place] = place;
    for (uint32_t shift = 0; (uint64_t)longest >> shift; shift += DIGIT_BITS) {
        uint32_t *const sorted = spare;
        sort_by_digit(self, shift, self->places, sorted);
        spare = self->places;
        self->places = sorted;
    }
    free(spare);
    return FWY_OK;
}

fwy_status sequences_lay_out(fwy_sequences *self, uint8_t **sorted)
{
    sequence_record *const records = sequences_records(self);
    uint64_t letter_count = 0;
    uint32_t longest = 0;
    for (uint32_t place = 0; place < self->count; place++) {
        letter_count += records[place].length;
        longest = (uint32_t)max_u64(longest, records[place].length);
    }
    TRY(sort_places(self, longest));

    uint64_t start = ((uint64_t)self->count + 1) * sizeof start;
    void *data;
    TRY(blob_create(start + letter_count, &self->sorted, &data));
    uint64_t *const starts = data;
    for (uint32_t rank = 0; rank < self->count; rank++) {
        records[self->places[rank]].rank = rank;
        starts[rank] = start;
        start += records[self->places[rank]].length;
    }
    starts[self->count] = start;
    *sorted = data;
    return FWY_OK;
}

void fwy_sequences_close(fwy_sequences *sequences)
{
    if (!sequences)
        return;
    bytes_free(&sequences->records);
    bytes_free(&sequences->ids);
    bytes_free(&sequences->qualities);
    blob_release(sequences->sorted);
    free(sequences->places);
    free(sequences);
}

size_t fwy_sequences_count(const fwy_sequences *sequences)
{
    return sequences->count;
}

fwy_sequence fwy_sequences_get(const fwy_sequences *sequences, size_t index)
{
    if (index >= sequences->count)
        return (fwy_sequence){0};
    const sequence_record *const found = &sequences_records(sequences)[index];
    const char *const qualities = (const char *)sequences->qualities.data;
    return (fwy_sequence){
        .id = (const char *)sequences->ids.data + found->id,
        .letters = sequences_letters(sequences, (uint32_t)index).data,
        .length = found->length,
        .qualities = qualities ? qualities + found->start : NULL,
    };
}

const char *fwy_sequences_description(const fwy_sequences *sequences, size_t index)
{
    const char *const id = fwy_sequences_get(sequences, index).id;
    return id ? id + strlen(id) + 1 : NULL;
}

bool fwy_sequences_are_nucleotides(const fwy_sequences *sequences)
{
    return sequences->alphabet.are_nucleotides;
}
