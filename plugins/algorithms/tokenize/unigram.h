/*
 * Unigram: the best path through a piece, by Viterbi's method.
 *
 * Where no step passes over a place, the best path to it is final. That is every few characters, so
 * the ids of each such span are written as soon as it ends. The best step to each place of a span
 * is kept where its ids will go, and the sums in a ring as long as the longest token. Nothing grows
 * with the piece.
 */
#ifndef FALLWAY_ALGORITHMS_TOKENIZE_UNIGRAM_H
#define FALLWAY_ALGORITHMS_TOKENIZE_UNIGRAM_H

#include "algorithms/tokenize/model.h"

#define SUM_RING 256
#define HUGE_SCORE 1e300

/* A step is a slot of the trie, a flag and a size. No token has slot 0, so that is the unknown
 * step. */
#define STEP_SLOT_SHIFT 9
#define STEP_IS_CLOSE_CALL 0x100u
#define STEP_SIZE_MASK 0xffu
#define NO_STEP 0

/* Places count from the start of the span. */
typedef struct unigram_span {
    GLOBAL u32 *steps; /* element i is the best step that ends at place i + 1 */
    double *sums;
    u32 reach; /* the furthest place that has an offer */
} unigram_span;

FUNCTION void offer_step(unigram_span *self, u32 end, u32 step, double sum)
{
    double *const kept = &self->sums[end % SUM_RING];
    for (; self->reach < end; self->reach++)
        self->steps[self->reach] = NO_STEP;
    const u32 rival = self->steps[end - 1];
    /* A place that has a rival has a sum. NOLINTBEGIN(clang-analyzer-core.*) */
    const double lead = rival != NO_STEP ? sum - *kept : HUGE_SCORE;
    const u32 flag = fabs(lead) <= CLOSE_CALL_MARGIN * end ? STEP_IS_CLOSE_CALL : 0;
    self->steps[end - 1] = (lead > 0 ? step : rival) | flag;
    *kept = lead > 0 ? sum : *kept;
    /* NOLINTEND(clang-analyzer-core.*) */
}

/* Offers each step from place `at` of a text that has `size` bytes. Returns the character's size.
 */
FUNCTION u32 offer_steps(const model *m, unigram_span *self, GLOBAL const u8 *text, u32 at,
                         u32 size)
{
    const u32 char_size = char_size_at(text, at, size);
    const double sum = self->sums[at % SUM_RING];
    bool is_token = false;
    for (u32 base = m->layout.token_root, end = at; base != 0 && end < size;) {
        const u32 slot = base + text[end];
        const u32 node = TABLE(m, u32, nodes)[slot];
        if ((node & NODE_LABEL_MASK) != text[end++])
            break;
        base = node >> NODE_BASE_SHIFT;
        if (node & NODE_IS_TOKEN) {
            offer_step(self, end, slot << STEP_SLOT_SHIFT | (end - at),
                       sum + TABLE(m, double, scores)[slot]);
            is_token |= end - at == char_size;
        }
    }
    if (!is_token)
        offer_step(self, at + char_size, char_size, sum + TABLE(m, double, scores)[0]);
    return char_size;
}

/* Turns the steps of the best path into ids, from the end backwards, and returns the place of the
 * first. A step has at least as many bytes as ids, so none is overwritten before it is read. */
FUNCTION u32 trace_span(const model *m, const unigram_span *self, GLOBAL const u8 *text)
{
    const bool marks = (m->layout.flags & FLAG_MARKS_CLOSE_CALLS) != 0;
    u32 first = self->reach;
    for (u32 end = self->reach; end > 0;) {
        const u32 step = self->steps[end - 1];
        const u32 slot = step >> STEP_SLOT_SHIFT;
        const u32 size = step & STEP_SIZE_MASK;
        end -= size;
        if (slot == 0 && !marks && has_fallback(m, text + end, size)) {
            for (u32 i = size; i-- > 0;)
                self->steps[--first] = TABLE(m, u32, fallback_ids)[text[end + i]];
            continue;
        }
        u32 id = slot != 0 ? TABLE(m, u32, values)[slot] : m->layout.unknown_id;
        if (marks)
            id |= (step & STEP_IS_CLOSE_CALL ? ID_CLOSE_CALL : 0) | (end == 0 ? ID_STARTS_SPAN : 0);
        self->steps[--first] = id;
    }
    return first;
}

/* Writes the ids of a span after the `count` that its piece has so far, and returns the new count.
 */
FUNCTION u32 emit_span(const model *m, const unigram_span *self, GLOBAL const u8 *text,
                       GLOBAL u32 *ids, u32 count)
{
    const bool marks = (m->layout.flags & FLAG_MARKS_CLOSE_CALLS) != 0;
    u32 latest = count > 0 ? ids[count - 1] : NO_TOKEN;
    for (u32 i = trace_span(m, self, text); i < self->reach; i++) {
        const u32 id = self->steps[i];
        ids[count] = id;
        count += marks || id != latest || id != m->layout.unknown_id;
        latest = id;
    }
    return count;
}

/* Encodes a part of a piece that no token crosses into, and moves *sum from its start to its end.
 */
FUNCTION u32 continue_unigram(const model *m, GLOBAL const u8 *text, u32 size, GLOBAL u32 *ids,
                              double *sum)
{
    const bool marks = (m->layout.flags & FLAG_MARKS_CLOSE_CALLS) != 0;
    double sums[SUM_RING];
    unigram_span span = {ids, sums, 0};
    sums[0] = *sum;
    u32 count = 0;
    for (u32 at = 0; size > 0;) {
        at += offer_steps(m, &span, text, at, size);
        if (at < span.reach)
            continue;
        count = emit_span(m, &span, text, ids, count);
        sums[0] = marks ? 0 : sums[at % SUM_RING];
        text += at;
        size -= at;
        span.steps = ids + count;
        span.reach = at = 0;
    }
    *sum = sums[0];
    return count;
}

/* Returns the number of ids. There is room at `ids` for one for each byte. */
FUNCTION u32 encode_unigram(const model *m, GLOBAL const u8 *text, u32 size, GLOBAL u32 *ids)
{
    double sum = 0;
    return continue_unigram(m, text, size, ids, &sum);
}

#endif
