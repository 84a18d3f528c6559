#include "cpu-avx2/tiles/decode.h"

#define COUNT_4(n) (n), (n) + 1, (n) + 2, (n) + 3
#define COUNT_16(n) COUNT_4(n), COUNT_4((n) + 4), COUNT_4((n) + 8), COUNT_4((n) + 12)
#define COUNT_64(n) COUNT_16(n), COUNT_16((n) + 16), COUNT_16((n) + 32), COUNT_16((n) + 48)

/* Copying from here makes a literal just another match. */
static const uint8_t every_byte[256 + VECTOR_SIZE] = {COUNT_64(0), COUNT_64(64), COUNT_64(128),
                                                      COUNT_64(192)};

void copy_match(uint8_t *target, size_t length, size_t distance, const uint8_t *limit)
{
    const uint8_t *const end = target + length;
    if (distance == 1 && limit - target >= VECTOR_SIZE) {
        const __m256i run = _mm256_set1_epi8((char)target[-1]);
        do {
            store_vector(target, run);
            target += VECTOR_SIZE;
        } while (target < end && limit - target >= VECTOR_SIZE);
    }
    /* Only `distance` bytes of each copy are right, but then the period can be doubled. */
    while (target < end && limit - target >= VECTOR_SIZE) {
        store_vector(target, load_vector(target - distance));
        target += min_u64(distance, VECTOR_SIZE);
        if (distance < VECTOR_SIZE)
            distance *= 2;
    }
    for (; target < end; target++)
        *target = *(target - distance);
}

static bool expand_carefully(tile *self, size_t produced, size_t length, size_t value)
{
    if (length > self->plain_size - produced || (length > 1 && value > produced))
        return false;
    if (length == 1)
        self->plain[produced] = (uint8_t)value;
    else
        copy_match(self->plain + produced, length, value, self->plain + self->plain_size);
    return true;
}

bool expand_tokens(tile *self, const uint32_t *tokens, size_t count)
{
    uint8_t *const plain = self->plain;
    const size_t roomy_end = self->plain_size - min_u64(self->plain_size, VECTOR_SIZE);
    size_t produced = self->produced;
    for (const uint32_t *const end = tokens + count; tokens < end; tokens++) {
        const size_t length = *tokens >> TOKEN_SHIFT;
        const size_t value = *tokens & UINT16_MAX;
        /* Masks, because a branch on the kind of token would be a coin toss. */
        const uintptr_t if_literal = -(uintptr_t)(length == 1);
        const size_t distance = value | if_literal;
        if (__builtin_expect(length <= VECTOR_SIZE && length <= distance &&
                                 (value & ~if_literal) <= produced && produced < roomy_end,
                             1)) {
            const uintptr_t match = (uintptr_t)plain + produced - value;
            const uintptr_t source =
                match ^ ((match ^ ((uintptr_t)every_byte + value)) & if_literal);
            // NOLINTNEXTLINE(performance-no-int-to-ptr)
            store_vector(plain + produced, load_vector((const void *)source));
        } else if (!expand_carefully(self, produced, length, value)) {
            return false;
        }
        produced += length;
    }
    self->produced = (uint32_t)produced;
    return true;
}
