/*
 * A plain trie walk waits for each load, and mispredicts at the end of each token. Here the text is
 * cut into strips, and 64 walks go through a strip each, in step and without a branch. Every step
 * logs the token that it finished, if any; the log is then turned on its side and squeezed, which
 * gives each strip its tokens.
 */
#include <immintrin.h>

#include "cpu/tokenize/encoder.h"

#define LANES_32 8
#define VECTORS 8
#define STRIPS (LANES_32 * VECTORS)
#define LOGGED_STEPS 32
#define LEAST_STRIP_SIZE 32

/* Nodes are fetched this many vectors before they are needed. */
#define FETCH_LEAD 5

_Static_assert((STRIPS + 1) * LANES_32 <= IDS_SLACK, "each strip needs a vector to spare");

typedef union per_walk {
    __m256i vectors[VECTORS];
    u32 words[STRIPS];
} per_walk;

typedef struct trie_walks {
    per_walk at;
    per_walk end;
    per_walk base;
    per_walk best_end;
    per_walk best_slot;
    per_walk byte;
    per_walk node;
} trie_walks;

/* Byte i of entry m is the place of the i-th bit of m that is clear. */
#define KEPT(mask, bit) \
    ((mask) >> (bit)&1 ? 0 : (u64)(bit) << 8 * __builtin_popcount(~(mask) & ((1 << (bit)) - 1)))
#define COMPACTION(m) \
    (KEPT(m, 1) | KEPT(m, 2) | KEPT(m, 3) | KEPT(m, 4) | KEPT(m, 5) | KEPT(m, 6) | KEPT(m, 7))
#define COMPACTIONS_4(m) \
    COMPACTION(m), COMPACTION((m) + 1), COMPACTION((m) + 2), COMPACTION((m) + 3)
#define COMPACTIONS_16(m) \
    COMPACTIONS_4(m), COMPACTIONS_4((m) + 4), COMPACTIONS_4((m) + 8), COMPACTIONS_4((m) + 12)
#define COMPACTIONS_64(m) \
    COMPACTIONS_16(m), COMPACTIONS_16((m) + 16), COMPACTIONS_16((m) + 32), COMPACTIONS_16((m) + 48)
static const u64 compactions[] = {COMPACTIONS_64(0), COMPACTIONS_64(64), COMPACTIONS_64(128),
                                  COMPACTIONS_64(192)};

static inline u32 sign_bits(__m256i words)
{
    return (u32)_mm256_movemask_ps(_mm256_castsi256_ps(words));
}

/* Plain loads, since gather instructions are slower on many CPUs, and overlap worse. */
static inline void fetch_nodes(trie_walks *self, size_t v, const u8 *text, const u32 *nodes)
{
#pragma GCC unroll 8
    for (size_t i = v * LANES_32; i < (v + 1) * LANES_32; i++) {
        const size_t byte = text[self->at.words[i]];
        self->byte.words[i] = (u32)byte;
        self->node.words[i] = nodes[self->base.words[i] + byte];
        /* Keeps the compiler from building vectors out of these. */
        atomic_signal_fence(memory_order_seq_cst);
    }
}

/* Returns the slot of the token that each of eight walks has finished, or a negative number. A walk
 * that has reached its strip's end stays there, and finishes nothing. */
static inline __m256i step_walks(trie_walks *self, size_t v, __m256i root)
{
    const __m256i label_mask = _mm256_set1_epi32(NODE_LABEL_MASK);
    const __m256i token_bit = _mm256_set1_epi32(NODE_IS_TOKEN);
    const __m256i byte = self->byte.vectors[v];
    const __m256i node = self->node.vectors[v];
    const __m256i end = self->end.vectors[v];
    const __m256i slot = _mm256_add_epi32(self->base.vectors[v], byte);
    const __m256i next = _mm256_add_epi32(self->at.vectors[v], _mm256_set1_epi32(1));

    const __m256i is_token = _mm256_cmpeq_epi32(node & (label_mask | token_bit), byte | token_bit);
    const __m256i best_end = _mm256_blendv_epi8(self->best_end.vectors[v], next, is_token);
    const __m256i best_slot = _mm256_blendv_epi8(self->best_slot.vectors[v], slot, is_token);
    self->best_end.vectors[v] = best_end;
    self->best_slot.vectors[v] = best_slot;

    const __m256i base = _mm256_srli_epi32(node, NODE_BASE_SHIFT);
    const __m256i goes_on = _mm256_cmpeq_epi32(node & label_mask, byte) &
                            _mm256_cmpgt_epi32(base, _mm256_setzero_si256());
    self->base.vectors[v] = _mm256_blendv_epi8(root, base, goes_on);
    self->at.vectors[v] = _mm256_min_epi32(_mm256_blendv_epi8(best_end, next, goes_on), end);
    return best_slot | goes_on | _mm256_cmpgt_epi32(best_end, end);
}

static inline u32 *append_tokens(u32 *cursor, __m256i logged)
{
    const u32 unwanted = sign_bits(logged);
    const __m256i order =
        _mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)&compactions[unwanted]));
    _mm256_storeu_si256((__m256i *)cursor, _mm256_permutevar8x32_epi32(logged, order));
    return cursor + LANES_32 - __builtin_popcount(unwanted);
}

/* Takes eight steps of four walks. */
static inline void drain_log(const __m128i *log, u32 **cursors)
{
    __m256i rows[LANES_32 / 2];
    for (size_t i = 0; i < LANES_32 / 2; i++)
        rows[i] = _mm256_set_m128i(log[2 * (i + LANES_32 / 2)], log[2 * i]);
    const __m256i low01 = _mm256_unpacklo_epi32(rows[0], rows[1]);
    const __m256i low23 = _mm256_unpacklo_epi32(rows[2], rows[3]);
    const __m256i high01 = _mm256_unpackhi_epi32(rows[0], rows[1]);
    const __m256i high23 = _mm256_unpackhi_epi32(rows[2], rows[3]);
    cursors[0] = append_tokens(cursors[0], _mm256_unpacklo_epi64(low01, low23));
    cursors[1] = append_tokens(cursors[1], _mm256_unpackhi_epi64(low01, low23));
    cursors[2] = append_tokens(cursors[2], _mm256_unpacklo_epi64(high01, high23));
    cursors[3] = append_tokens(cursors[3], _mm256_unpackhi_epi64(high01, high23));
}

static void walk_strips(const model *m, const u8 *text, const u32 *cuts, u32 **cursors)
{
    const u32 *const nodes = TABLE(m, u32, nodes);
    const __m256i root = _mm256_set1_epi32((int)m->layout.token_root);
    trie_walks all = {0};
    for (size_t strip = 0; strip < STRIPS; strip++) {
        all.at.words[strip] = cuts[strip];
        all.end.words[strip] = cuts[strip + 1];
        all.base.words[strip] = m->layout.token_root;
    }
    for (size_t v = 0; v < FETCH_LEAD; v++)
        fetch_nodes(&all, v, text, nodes);

    for (u32 finished = 0; finished != (1 << LANES_32) - 1;) {
        __m256i log[VECTORS][LOGGED_STEPS];
        for (size_t i = 0; i < LOGGED_STEPS; i++) {
#pragma GCC unroll 8
            for (size_t v = 0; v < VECTORS; v++) {
                fetch_nodes(&all, (v + FETCH_LEAD) % VECTORS, text, nodes);
                log[v][i] = step_walks(&all, v, root);
            }
        }
        finished = (1 << LANES_32) - 1;
        for (size_t v = 0; v < VECTORS; v++) {
            for (size_t i = 0; i < LOGGED_STEPS; i += LANES_32) {
                drain_log((const __m128i *)&log[v][i], cursors + v * LANES_32);
                drain_log((const __m128i *)&log[v][i] + 1, cursors + v * LANES_32 + LANES_32 / 2);
            }
            finished &= sign_bits(_mm256_cmpgt_epi32(all.best_end.vectors[v], all.end.vectors[v]));
        }
    }
}

/* Each strip must end between two bytes that no token joins, since nothing else stops its walk. */
static bool cut_strips(const model *m, const u8 *text, u32 start, u32 end, u32 *cuts)
{
    if (end - start < STRIPS * LEAST_STRIP_SIZE)
        return false;
    const u32 size = (end - start - 1) / STRIPS;
    cuts[0] = start;
    for (u32 strip = 1; strip <= STRIPS; strip++) {
        u32 at = start + strip * size;
        for (const u32 least = at - size; is_joined(m, text[at - 1], text[at]);)
            if (--at == least)
                return false;
        cuts[strip] = at;
    }
    return true;
}

/* Returns how far it got. */
static u32 encode_strips(chunk_encoder *self, const u32 *cuts)
{
    const model *const m = &self->shared->model;
    u32 *slots[STRIPS];
    u32 *cursors[STRIPS];
    for (u32 strip = 0; strip < STRIPS; strip++)
        slots[strip] = cursors[strip] = self->cursor + (cuts[strip] - cuts[0]) + strip * LANES_32;
    walk_strips(m, self->shared->text, cuts, cursors);

    const u32 *const values = TABLE(m, u32, values);
    u32 *ids = self->cursor;
    for (u32 strip = 0; strip < STRIPS; strip++)
        for (const u32 *slot = slots[strip]; slot < cursors[strip]; slot++)
            *ids++ = values[*slot];
    self->cursor = ids;
    return cuts[STRIPS];
}

void tokenize_encode_greedy(chunk_encoder *self, u32 start, u32 end)
{
    const model m = self->shared->model;
    const u8 *const text = self->shared->text;
    u32 cuts[STRIPS + 1];
    if (cut_strips(&m, text, start, end, cuts))
        start = encode_strips(self, cuts);
    while (start < end) {
        const match longest = longest_match(&m, m.layout.token_root, text, start, end);
        *self->cursor++ = TABLE(&m, u32, values)[longest.slot];
        start = longest.end;
    }
}
