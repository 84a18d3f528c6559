/* Linked into a GPU plugin, for guesses_test.c. */
#include "algorithms/tiles/inflate_cursor.h"

__attribute__((visibility("default"))) uint64_t walked_bits;

void __real_cursor_skip_tokens(inflate_cursor *self, uint64_t stop_bit);
void __wrap_cursor_skip_tokens(inflate_cursor *self, uint64_t stop_bit);

void __wrap_cursor_skip_tokens(inflate_cursor *self, uint64_t stop_bit)
{
    const uint64_t start = self->place.bit;
    __real_cursor_skip_tokens(self, stop_bit);
    walked_bits += self->place.bit - start;
}
