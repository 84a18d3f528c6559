/* Divides text into strips for the vector kernel, which walks them all at once. Text that is too
 * short or has too few cuts for that, and the few bytes after the last strip, are walked one
 * token at a time. */
#include "cpu/tokenize/greedy.h"

#define LEAST_STRIP_SIZE 32

/* Each strip must end between two bytes that no token has side by side, because nothing else
 * stops its walk. Returns false if the text cannot be divided so. */
static bool cut_strips(const model *m, const u8 *text, u32 start, u32 end, u32 strips, u32 *cuts)
{
    if (end - start < strips * LEAST_STRIP_SIZE)
        return false;
    const u32 size = (end - start - 1) / strips;
    cuts[0] = start;
    for (u32 strip = 1; strip <= strips; strip++) {
        u32 at = start + strip * size;
        for (const u32 least = at - size; is_joined(m, text[at - 1], text[at]);)
            if (--at == least)
                return false;
        cuts[strip] = at;
    }
    return true;
}

/* The kernel leaves each strip's trie slots in its own part of the id buffer. They are then
 * turned into ids and moved together. Returns the end of the last strip. */
static u32 encode_strips(const tokenize_kernels *kernels, chunk_encoder *self, const u32 *cuts)
{
    const model *const m = &self->shared->model;
    const u32 strips = kernels->strip_count;
    u32 *slots[MOST_STRIPS];
    u32 *cursors[MOST_STRIPS];
    for (u32 strip = 0; strip < strips; strip++)
        slots[strip] = cursors[strip] =
            self->cursor + (cuts[strip] - cuts[0]) + strip * kernels->strip_slack;
    kernels->walk_strips(m, self->shared->text, cuts, cursors);

    const u32 *const values = TABLE(m, u32, values);
    u32 *ids = self->cursor;
    for (u32 strip = 0; strip < strips; strip++)
        for (const u32 *slot = slots[strip]; slot < cursors[strip]; slot++)
            *ids++ = values[*slot];
    self->cursor = ids;
    return cuts[strips];
}

void tokenize_encode_greedy(const tokenize_kernels *kernels, chunk_encoder *self, u32 start,
                            u32 end)
{
    const model m = self->shared->model;
    const u8 *const text = self->shared->text;
    u32 cuts[MOST_STRIPS + 1];
    if (cut_strips(&m, text, start, end, kernels->strip_count, cuts))
        start = encode_strips(kernels, self, cuts);
    while (start < end) {
        const match longest = longest_match(&m, m.layout.token_root, text, start, end);
        *self->cursor++ = TABLE(&m, u32, values)[longest.slot];
        start = longest.end;
    }
}
