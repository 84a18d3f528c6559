#include "ops/align/sequences.h"

#include <stdlib.h>
#include <string.h>

#include <fallway/plugin/align.h>

#include "base/options.h"

#define FEWEST_TELLING_LETTERS 16

static uint64_t count_of_letters(const uint64_t *counts, const char *letters)
{
    uint64_t sum = 0;
    for (; *letters; letters++)
        sum += counts[fwy_align_code((uint8_t)*letters)];
    return sum;
}

bool look_like_nucleotides(const uint8_t *letters, size_t count)
{
    enum {
        SAMPLES = 1 << 16
    };
    uint64_t counts[FWY_ALIGN_CODES] = {0};
    uint64_t total = 0;
    for (size_t place = 0; place < count; place += count / SAMPLES + 1, total++)
        counts[fwy_align_code(letters[place])]++;
    /* In a protein about three letters in ten are plain bases, and as many are no base at all. */
    const uint64_t plain = count_of_letters(counts, "ACGTUN");
    const uint64_t ambiguous = count_of_letters(counts, "RYMKSWHBVDX");
    return total > 0 &&
           (plain * 10 >= total * 9 || (plain + ambiguous == total && plain > ambiguous));
}

bool judge_side_of_pairs(const uint8_t *letters, uint64_t size, const uint64_t *starts,
                         uint64_t pair_count, bool *are_nucleotides)
{
    enum {
        SAMPLED_PAIRS = 128,
        SAMPLED_LETTERS = 128 /* of each */
    };
    uint8_t sample[SAMPLED_PAIRS * SAMPLED_LETTERS];
    size_t count = 0;
    for (uint64_t pair = 0; pair < pair_count; pair += pair_count / SAMPLED_PAIRS + 1) {
        const uint64_t end = min_u64(starts[2 * pair + 1], size);
        for (uint64_t at = starts[2 * pair]; at < end;
             at += (end - starts[2 * pair]) / SAMPLED_LETTERS + 1)
            sample[count++] = letters[at];
    }
    *are_nucleotides = count > 0 && look_like_nucleotides(sample, count);
    return count > 0;
}

/* A short peptide can be spelt with the letters of DNA, and so can a linker such as GGGGAGGGGA. */
static bool is_alphabet_clear(const bytes *letters, bool are_nucleotides)
{
    return letters->size >= FEWEST_TELLING_LETTERS &&
           (!are_nucleotides || (memchr(letters->data, 'C', letters->size) &&
                                 memchr(letters->data, 'G', letters->size)));
}

void fwy_reverse_complement(const char *letters, size_t length, char *other_strand)
{
    /*                                 ABCDEFGHIJKLMNOPQRSTUVWXYZ */
    static const char complements[] = "*TVGHEFCDIJMLKNOPQYSAABWXRZ";
    for (size_t place = 0; place < length; place++)
        other_strand[place] = complements[fwy_align_code((uint8_t)letters[length - 1 - place])];
}

static int compare_ranks(const void *left, const void *right, void *records)
{
    const uint32_t a = *(const uint32_t *)left;
    const uint32_t b = *(const uint32_t *)right;
    const sequence_record *const all = records;
    if (all[a].length != all[b].length)
        return all[a].length > all[b].length ? -1 : 1;
    return (a > b) - (a < b);
}

static fwy_status sort_letters(fwy_sequences *self)
{
    sequence_record *const records = (sequence_record *)self->records.data;
    self->places = malloc(((size_t)self->count + 1) * sizeof *self->places);
    if (!self->places)
        return fail_no_memory();
    for (uint32_t place = 0; place < self->count; place++)
        self->places[place] = place;
    qsort_r(self->places, self->count, sizeof *self->places, compare_ranks, records);

    uint64_t start = ((uint64_t)self->count + 1) * sizeof start;
    void *data;
    TRY(blob_create(start + self->unsorted.size, &self->sorted, &data));
    uint64_t *const starts = data;
    for (uint32_t rank = 0; rank < self->count; rank++) {
        sequence_record *const next = &records[self->places[rank]];
        next->rank = rank;
        starts[rank] = start;
        memcpy((uint8_t *)data + start, self->unsorted.data + next->start, next->length);
        start += next->length;
    }
    starts[self->count] = start;
    blob_seal(self->sorted);
    return FWY_OK;
}

static fwy_status parse_and_sort(line_reader *reader, void *result)
{
    fwy_sequences *const self = calloc(1, sizeof *self);
    if (!self)
        return fail_no_memory();
    fwy_status status = parse_sequences(reader, self);
    if (status == FWY_OK)
        status = sort_letters(self);
    if (status != FWY_OK) {
        fwy_sequences_close(self);
        return status;
    }
    self->are_nucleotides = look_like_nucleotides(self->unsorted.data, self->unsorted.size);
    self->is_alphabet_clear = is_alphabet_clear(&self->unsorted, self->are_nucleotides);
    bytes_free(&self->unsorted);
    *(fwy_sequences **)result = self;
    return FWY_OK;
}

fwy_status fwy_sequences_open(const char *path, const fwy_sequences_options *options,
                              fwy_sequences **sequences)
{
    REQUIRE(sequences);
    *sequences = NULL;
    REQUIRE(path);
    fwy_sequences_options chosen;
    TRY(OPTIONS_READ(&chosen, options));
    return parse_file(path, chosen.reader_flags, parse_and_sort, sequences);
}

fwy_status fwy_sequences_open_memory(const void *data, size_t size,
                                     const fwy_sequences_options *options,
                                     fwy_sequences **sequences)
{
    REQUIRE(sequences);
    *sequences = NULL;
    REQUIRE(data || size == 0);
    fwy_sequences_options chosen;
    TRY(OPTIONS_READ(&chosen, options));
    return parse_memory(data, size, "sequences", parse_and_sort, sequences);
}

void fwy_sequences_close(fwy_sequences *sequences)
{
    if (!sequences)
        return;
    bytes_free(&sequences->records);
    bytes_free(&sequences->ids);
    bytes_free(&sequences->qualities);
    bytes_free(&sequences->unsorted);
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
    const sequence_record *const found = (const sequence_record *)sequences->records.data + index;
    const char *const qualities = (const char *)sequences->qualities.data;
    const char *const sorted = blob_data(sequences->sorted);
    return (fwy_sequence){
        .id = (const char *)sequences->ids.data + found->id,
        .letters = sorted + sequences_starts(sequences)[found->rank],
        .length = found->length,
        .qualities = qualities ? qualities + found->start : NULL,
    };
}

bool fwy_sequences_are_nucleotides(const fwy_sequences *sequences)
{
    return sequences->are_nucleotides;
}
