/*
 * Finds how early a local path can begin, given its score and the region in which it ends.
 *
 * The recurrence runs backwards, and computes the best score from each cell to one of the
 * possible ends. The path begins at a cell that has the whole score. Every suffix of the path
 * scores above 0, or else an earlier cell would have been its end. So a cell that falls to 0 can
 * be dropped, and nothing starts afresh from it. Only a narrow band round the path stays alive,
 * and only that band is computed.
 *
 * A row is made of blocks of 32 unsigned bytes, which run backwards along the target.
 */
#include "cpu-avx2/align/letters.h"

typedef struct reverse_block {
    vector codes;
    vector h;
    vector f;
} reverse_block;

typedef struct reverse_pass {
    vector open;
    vector extend;
    vector decay_from_middle; /* In the upper half, the cost of extending a gap from the middle. */
    vector score;
    reverse_block *blocks;
    uint32_t block_count;
    uint32_t from; /* Every block before `from`, or from `to` on, is all 0. */
    uint32_t to;
} reverse_pass;

static inline bool is_zero(vector value)
{
    return _mm256_testz_si256(value, value);
}

/* Moves every lane up by one, and puts the last lane of `before` in lane 0. */
static inline vector shift_after(vector value, vector before)
{
    return _mm256_alignr_epi8(value, _mm256_permute2x128_si256(value, before, 0x03), 15);
}

/* Extends each lane's gap through the lanes above it. */
static inline vector extend_gaps(const reverse_pass *self, vector e)
{
    vector decay = self->extend;
    e = _mm256_max_epu8(e, _mm256_subs_epu8(_mm256_slli_si256(e, 1), decay));
    decay = _mm256_adds_epu8(decay, decay);
    e = _mm256_max_epu8(e, _mm256_subs_epu8(_mm256_slli_si256(e, 2), decay));
    decay = _mm256_adds_epu8(decay, decay);
    e = _mm256_max_epu8(e, _mm256_subs_epu8(_mm256_slli_si256(e, 4), decay));
    decay = _mm256_adds_epu8(decay, decay);
    e = _mm256_max_epu8(e, _mm256_subs_epu8(_mm256_slli_si256(e, 8), decay));
    const vector middle =
        _mm256_shuffle_epi8(_mm256_permute2x128_si256(e, e, 0x08), _mm256_set1_epi8(15));
    return _mm256_max_epu8(e, _mm256_subs_epu8(middle, self->decay_from_middle));
}

/* Adds signed scores to the lanes that are above 0 or among the `ends`. */
static inline vector add_scores(vector diagonal, vector scores, vector ends)
{
    const vector bias = _mm256_set1_epi8(INT8_MIN);
    const vector sum =
        _mm256_xor_si256(_mm256_adds_epi8(_mm256_xor_si256(diagonal, bias), scores), bias);
    const vector is_dropped =
        _mm256_cmpeq_epi8(_mm256_or_si256(diagonal, ends), _mm256_setzero_si256());
    return _mm256_andnot_si256(is_dropped, sum);
}

/* Computes the next row up, in which a path may end at the lanes of the first block that `ends`
 * marks. Returns the number of columns back to the furthest cell that has the whole score, or 0
 * if there is none. */
static uint32_t step_up(reverse_pass *self, const int8_t *scores, vector ends)
{
    const vector zero = _mm256_setzero_si256();
    uint32_t from = is_zero(ends) ? self->from : 0;
    uint32_t to = from;
    uint32_t reach = 0;
    vector below = zero;
    vector gaps = zero; /* The gaps that leave each lane of the previous block. */
    for (; to < self->block_count && (to <= self->to || !is_zero(gaps)); to++, ends = zero) {
        reverse_block *const here = &self->blocks[to];
        const vector matched = add_scores(
            shift_after(here->h, below), look_up_scores(scores, score_index_of(here->codes)), ends);
        below = here->h;
        here->f = _mm256_max_epu8(_mm256_subs_epu8(here->f, self->extend),
                                  _mm256_subs_epu8(below, self->open));
        const vector h = _mm256_max_epu8(matched, here->f);
        const vector opened = _mm256_subs_epu8(h, self->open);
        const vector e = extend_gaps(self, shift_after(opened, gaps));
        gaps = _mm256_max_epu8(opened, _mm256_subs_epu8(e, self->extend));
        here->h = _mm256_max_epu8(h, e);
        const uint32_t whole = (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(h, self->score));
        if (whole)
            reach = (to + 1) * VECTOR_SIZE - (uint32_t)__builtin_clz(whole);
    }
    while (from < to && is_zero(self->blocks[from].h))
        from++;
    while (from < to && is_zero(self->blocks[to - 1].h))
        to--;
    self->from = from;
    self->to = to;
    return reach;
}

static bool reverse_pass_open(reverse_pass *self, align_thread *thread, sequence target,
                              int32_t score)
{
    const fwy_align_scoring *const scoring = job_scoring(thread->context->job);
    uint8_t decays[VECTOR_SIZE] = {0};
    for (uint64_t k = 0; k < VECTOR_SIZE / 2; k++)
        decays[VECTOR_SIZE / 2 + k] =
            (uint8_t)min_u64((k + 1) * (uint64_t)scoring->extend, UINT8_MAX);
    const uint32_t count = (uint32_t)divide_up(target.length, VECTOR_SIZE);
    *self = (reverse_pass){
        .open = _mm256_set1_epi8((int8_t)scoring->open),
        .extend = _mm256_set1_epi8((int8_t)scoring->extend),
        .decay_from_middle = _mm256_loadu_si256((const vector *)decays),
        .score = _mm256_set1_epi8((int8_t)score),
        .blocks = align_thread_scratch(thread, SCRATCH_ROWS, count * sizeof(reverse_block)),
        .block_count = count,
    };
    for (uint32_t index = 0, left = target.length; self->blocks && index < count; index++) {
        uint8_t letters[VECTOR_SIZE] = {0};
        for (size_t k = 0; k < VECTOR_SIZE && left > 0; k++)
            letters[k] = target.letters[--left];
        self->blocks[index] =
            (reverse_block){codes_of(_mm256_loadu_si256((const vector *)letters))};
    }
    return self->blocks;
}

matrix_box avx2_find_start(align_thread *self, sequence query, sequence target,
                           const end_region *region)
{
    const fwy_align_scoring *const scoring = job_scoring(self->context->job);
    target.length = (uint32_t)min_u64(region->ends.target_end, target.length);
    matrix_box found = {0, region->ends.query_end, 0, target.length};
    reverse_pass back;
    if (!reverse_pass_open(&back, self, target, region->score))
        return found;
    uint8_t is_end[VECTOR_SIZE] = {0};
    memset(is_end, 1, target.length - region->ends.target_begin);
    const vector ends = _mm256_loadu_si256((const vector *)is_end);

    uint64_t columns = 0;
    for (uint32_t i = found.query_end;
         i > 0 && (i > region->ends.query_begin || back.from < back.to); i--) {
        const uint32_t reach =
            step_up(&back, scoring->matrix[fwy_align_code(query.letters[i - 1])],
                    i > region->ends.query_begin ? ends : _mm256_setzero_si256());
        columns = max_u64(columns, reach);
        found.query_begin = reach ? i - 1 : found.query_begin;
        if (!align_thread_advance(self, (uint64_t)(back.to - back.from) * VECTOR_SIZE))
            break;
    }
    found.target_begin = target.length - (uint32_t)min_u64(columns, target.length);
    return found;
}
