#include "ops/align/letter_list.h"

fwy_status letter_list_extend(letter_list *self, size_t length, char **letters)
{
    const uint64_t bounds[] = {self->letters.size, self->letters.size + length};
    self->starts.size = self->count * sizeof *bounds;
    TRY(bytes_append(&self->starts, bounds, sizeof bounds));
    TRY(bytes_reserve(&self->letters, length));
    *letters = (char *)self->letters.data + self->letters.size;
    self->letters.size += length;
    self->count++;
    return FWY_OK;
}

fwy_status letter_list_add(letter_list *self, text sequence, bool takes_other_strand)
{
    char *copy;
    TRY(letter_list_extend(self, sequence.size, &copy));
    if (takes_other_strand)
        fwy_reverse_complement(sequence.data, sequence.size, copy);
    else
        memcpy(copy, sequence.data, sequence.size);
    return FWY_OK;
}

void letter_list_clear(letter_list *self)
{
    self->count = 0;
    self->letters.size = 0;
}

void letter_list_free(letter_list *self)
{
    bytes_free(&self->letters);
    bytes_free(&self->starts);
}
