#include "samples.h"

void fasta_begin(fasta_text *self)
{
    self->file = open_memstream(&self->data, &self->size);
    assert_non_null(self->file);
}

fwy_sequences *fasta_finish(fasta_text *self)
{
    assert_int_equal(fclose(self->file), 0);
    fwy_sequences *sequences;
    assert_ok(fwy_sequences_open_memory(self->data, self->size, NULL, &sequences));
    return sequences;
}

void write_random(FILE *file, rng *random, const char *alphabet, size_t length)
{
    const size_t choices = strlen(alphabet);
    for (size_t place = 0; place < length; place++)
        fputc_unlocked(alphabet[rng_below(random, choices)], file);
}

const fwy_search_hit *first_hit(fwy_buffer *hits)
{
    const void *data;
    assert_ok(fwy_buffer_view(hits, &data, NULL));
    return data;
}

const fwy_search_hit *end_of_hits(fwy_buffer *hits)
{
    return (const fwy_search_hit *)((const char *)first_hit(hits) + fwy_buffer_size(hits));
}
