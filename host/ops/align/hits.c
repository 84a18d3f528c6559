/* A hit is one 64-bit number that is larger the better the hit is: its score's key, then its target
 * inverted, then its strand. No hit is 0, which so marks an empty place. The best few for a query
 * are a heap with the worst on top, and nearly every score fails its one comparison with that. */
#include "ops/align/hits.h"

#include <math.h>
#include <stdlib.h>

#include "ops/align/sequences.h"
#include "support/util.h"

#define SIGN_BIT UINT32_C(0x80000000)
#define LN_2 0.693147180559945309417

/* Maps a float's bits to an integer of the same order, and back. */
static int32_t flip_negative(int32_t bits)
{
    return bits < 0 ? bits ^ INT32_MAX : bits;
}

static int32_t key_of_bits(float bits)
{
    return flip_negative((fwy_hit){.bits = bits}.score);
}

static int32_t least_key(double min_score, bool has_bits)
{
    if (!has_bits)
        return (int32_t)fmin(fmax(ceil(min_score), INT32_MIN), INT32_MAX);
    const float nearest = (float)min_score;
    return key_of_bits(nearest < min_score ? nextafterf(nearest, INFINITY) : nearest);
}

hit_table hits_table(const fwy_sequences *targets, const fwy_align_options *options, bool has_bits)
{
    const uint32_t top = (uint32_t)min_u64(options->top, targets->count);
    return (hit_table){
        .targets = targets,
        .has_bits = has_bits,
        .strands = options->both_strands ? 2 : 1,
        .least = options->has_min_score ? least_key(options->min_score, has_bits) : INT32_MIN,
        .top = top,
        .width = top ? top : targets->count,
    };
}

static uint64_t *places_of(const hit_table *self, uint32_t row)
{
    return (uint64_t *)self->places.data + (size_t)row * self->width;
}

fwy_status hits_begin(hit_table *self, uint32_t query_count)
{
    self->query_count = query_count;
    return bytes_reserve(&self->places, (size_t)query_count * self->width * sizeof(uint64_t));
}

static void replace_worst(uint64_t *heap, size_t size, uint64_t hit)
{
    size_t place = 0;
    for (size_t child = 1; child < size; child = 2 * place + 1) {
        child += child + 1 < size && heap[child + 1] < heap[child];
        if (heap[child] >= hit)
            break;
        heap[place] = heap[child];
        place = child;
    }
    heap[place] = hit;
}

static int32_t key_at(const hit_table *self, const void *scores, size_t index)
{
    if (self->has_bits)
        return key_of_bits((float)(((const float *)scores)[index] / LN_2));
    return ((const int32_t *)scores)[index];
}

fwy_status hits_take(void *context, const void *scores, uint32_t first, uint32_t count)
{
    const hit_table *const self = context;
    for (uint32_t row = 0; row < self->query_count; row++) {
        uint64_t *const places = places_of(self, row);
        if (first == 0)
            memset(places, 0, self->width * sizeof *places);
        const size_t forward = (size_t)row * self->strands * count;
        for (uint32_t k = 0; k < count; k++) {
            const int32_t forward_key = key_at(self, scores, forward + k);
            const int32_t reverse_key =
                self->strands > 1 ? key_at(self, scores, forward + count + k) : INT32_MIN;
            const bool is_reverse = reverse_key > forward_key;
            const int32_t key = is_reverse ? reverse_key : forward_key;
            if (key < self->least)
                continue;
            const uint32_t target = self->targets->places[first + k];
            const uint64_t hit =
                (uint64_t)((uint32_t)key ^ SIGN_BIT) << 32 | ~target << 1 | is_reverse;
            if (!self->top)
                places[target] = hit;
            else if (hit > places[0])
                replace_worst(places, self->top, hit);
        }
    }
    return FWY_OK;
}

static int compare_best_first(const void *left, const void *right)
{
    const uint64_t a = *(const uint64_t *)left;
    const uint64_t b = *(const uint64_t *)right;
    return (a < b) - (a > b);
}

fwy_status hits_list(hit_table *self, uint32_t row, uint32_t query, bytes *hits)
{
    uint64_t *const places = places_of(self, row);
    if (self->top)
        qsort(places, self->top, sizeof *places, compare_best_first);
    TRY(bytes_reserve(hits, self->width * sizeof(fwy_hit)));
    fwy_hit *next = (fwy_hit *)(hits->data + hits->size);
    for (const uint64_t *place = places; place < places + self->width; place++) {
        const int32_t key = (int32_t)((uint32_t)(*place >> 32) ^ SIGN_BIT);
        if (*place)
            *next++ = (fwy_hit){.query = query,
                                .target = ~(uint32_t)*place >> 1,
                                .score = self->has_bits ? flip_negative(key) : key,
                                .is_reverse = *place & 1};
    }
    hits->size = (size_t)((uint8_t *)next - hits->data);
    return FWY_OK;
}
