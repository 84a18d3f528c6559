#include "ops/tokenize/close_calls.h"

#include "base/error.h"
#include "support/util.h"

/* Past this sum, sentencepiece 0.2.3 starts counting from 0 again. */
#define REBASE_LIMIT 100000.0F

typedef struct lattice_node {
    float sum;
    uint32_t id;
    uint32_t size; /* of the best step that ends here; 0 if none does yet */
    uint32_t next; /* the end of the step after it on the best path */
} lattice_node;

typedef struct call_settler {
    const fwy_vocab_header *header;
    const double *scores;
    const uint32_t *token_starts;
    const uint32_t *byte_ids; /* NULL if there are none */
    float unknown_score;
    running_score score;
    uint32_t *cursor;
    bytes nodes;
} call_settler;

static float score_of(const call_settler *self, uint32_t id)
{
    return id == self->header->unknown_id ? self->unknown_score : (float)self->scores[id];
}

static size_t size_of(const call_settler *self, uint32_t id, const uint8_t *text, size_t size)
{
    size_t end = 0;
    if (id != self->header->unknown_id)
        return self->token_starts[id + 1] - self->token_starts[id];
    utf8_next(text, size, &end);
    return end;
}

static void emit(call_settler *self, uint32_t id, const uint8_t *text, size_t size)
{
    const bool is_unknown = id == self->header->unknown_id;
    for (size_t i = 0; is_unknown && self->byte_ids && i < size; i++)
        *self->cursor++ = self->byte_ids[text[i]];
    if (!is_unknown || !(self->byte_ids || self->score.is_after_unknown))
        *self->cursor++ = id;
    self->score.is_after_unknown = is_unknown;
}

static void offer(const call_settler *self, lattice_node *from, size_t size, uint32_t id)
{
    const float sum = from->sum + score_of(self, id);
    if (from[size].size == 0 || sum > from[size].sum)
        from[size] = (lattice_node){sum, id, (uint32_t)size};
}

static void offer_steps(const call_settler *self, lattice_node *from, const uint8_t *text,
                        size_t size, size_t char_size)
{
    bool is_known = false;
    uint32_t slot = self->header->roots[FWY_ROOT_TOKENS];
    for (size_t at = 0; at < size && slot != FWY_NO_TOKEN; at++) {
        uint32_t id;
        slot = trie_follow(self->header, slot, text[at], &id);
        if (id != FWY_NO_TOKEN)
            offer(self, from, at + 1, id);
        is_known |= id != FWY_NO_TOKEN && at + 1 == char_size;
    }
    if (!is_known)
        offer(self, from, char_size, self->header->unknown_id);
}

static fwy_status solve_span(call_settler *self, const uint8_t *text, size_t size)
{
    TRY(bytes_reserve(&self->nodes, (size + 1) * sizeof(lattice_node)));
    lattice_node *const nodes = memset(self->nodes.data, 0, (size + 1) * sizeof *nodes);
    nodes[0].sum = self->score.sum;
    for (size_t at = 0, next = 0; at < size; at = next) {
        const float base = nodes[at].sum;
        const size_t reach = min_u64(size, at + FWY_UNIGRAM_MAX_TOKEN_SIZE);
        for (size_t i = at; (base < -REBASE_LIMIT || base > REBASE_LIMIT) && i <= reach; i++)
            nodes[i].sum -= base;
        utf8_next(text, size, &next);
        offer_steps(self, nodes + at, text + at, size - at, next - at);
    }
    for (size_t end = size; end > 0; end -= nodes[end].size)
        nodes[end - nodes[end].size].next = (uint32_t)end;
    for (size_t at = 0; at < size; at = nodes[at].next)
        emit(self, nodes[nodes[at].next].id, text + at, nodes[at].next - at);
    self->score.sum = nodes[size].sum;
    return FWY_OK;
}

static fwy_status settle(call_settler *self, const uint8_t *text, size_t size, const uint32_t *ids,
                         size_t count)
{
    for (size_t i = 0, at = 0; i < count;) {
        const running_score before = self->score;
        uint32_t *const first = self->cursor;
        const size_t start = at;
        uint32_t marks = 0;
        do {
            const uint32_t id = FWY_TOKEN_ID(ids[i]);
            const bool is_listed = at < size && id + 1 < self->header->token_starts.count;
            const size_t step = is_listed ? size_of(self, id, text + at, size - at) : 0;
            if (step == 0 || step > size - at)
                return fail(FWY_NO_BACKEND, "a backend gave ids that do not fit the text");
            emit(self, id, text + at, step);
            self->score.sum += score_of(self, id);
            marks |= ids[i++];
            at += step;
        } while (i < count && !(ids[i] & FWY_ID_STARTS_SPAN));

        const float farthest =
            __builtin_fabsf(before.sum) + (float)(at - start) * (float)MAX_UNIGRAM_SCORE;
        if (marks & FWY_ID_CLOSE_CALL || farthest > REBASE_LIMIT) {
            self->score = before;
            self->cursor = first;
            TRY(solve_span(self, text + start, at - start));
        }
    }
    return FWY_OK;
}

fwy_status close_calls_settle(const fwy_vocab *vocab, running_score *score, const uint8_t *text,
                              size_t size, const uint32_t *ids, size_t count, bytes *result)
{
    const fwy_vocab_header *const header = vocab_header(vocab);
    const fwy_split_header *const split = (const fwy_split_header *)header;
    TRY(bytes_reserve(result, size * sizeof *ids));
    call_settler self = {header,
                         fwy_vocab_data(header, split->scores),
                         fwy_vocab_data(header, header->token_starts),
                         split->byte_ids.count > 0 ? fwy_vocab_data(header, split->byte_ids) : NULL,
                         (float)split->unknown_score,
                         *score,
                         (uint32_t *)(result->data + result->size)};
    const fwy_status status = settle(&self, text, size, ids, count);
    bytes_free(&self.nodes);
    *score = self.score;
    result->size = (size_t)((uint8_t *)self.cursor - result->data);
    return status;
}
