/*
 * Greedy tokenizing, as 64 trie walks that advance in step.
 *
 * A single walk waits for each node to load, and mispredicts a branch at the end of each token.
 * Here each vector lane walks its own strip of the text. The loads of different lanes overlap,
 * and a lane that finishes a token returns to the root by a blend, with no branch.
 *
 * Every step logs, for each lane, the token that it finished or a negative number. From time to
 * time the log is transposed, so that a vector holds eight steps of one lane, and the negative
 * entries are squeezed out. That leaves each strip its tokens in order.
 */
#include "cpu-avx2/vector.h"

#define VECTORS (GREEDY_STRIPS / LANES_32)
#define LOGGED_STEPS 32

/* Nodes are fetched this many vectors before they are needed. */
#define FETCH_LEAD 5

_Static_assert(GREEDY_STRIPS <= MOST_STRIPS, "the driver has room for every strip");

typedef union per_walk {
    __m256i vectors[VECTORS];
    u32 words[GREEDY_STRIPS];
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

/* Byte i of entry m is the position of the i-th clear bit of m, so the entry is a permutation
 * that drops the lanes whose bits are set. */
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

/* Loads the next byte and trie node of the walks in vector `v`. It uses scalar loads, because
 * gather instructions are slower on many processors and overlap less. */
static inline void fetch_nodes(trie_walks *self, size_t v, const u8 *text, const u32 *nodes)
{
#pragma GCC unroll 8
    for (size_t i = v * LANES_32; i < (v + 1) * LANES_32; i++) {
        const size_t byte = text[self->at.words[i]];
        self->byte.words[i] = (u32)byte;
        self->node.words[i] = nodes[self->base.words[i] + byte];
        /* This keeps the compiler from assembling vectors out of the scalars, which is slower. */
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
    const u32 unwanted = lane_mask(logged);
    const __m256i order =
        _mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)&compactions[unwanted]));
    _mm256_storeu_si256((__m256i *)cursor, _mm256_permutevar8x32_epi32(logged, order));
    return cursor + LANES_32 - __builtin_popcount(unwanted);
}

/* Transposes eight logged steps of four walks, and appends the tokens of each walk. */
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

void avx2_walk_strips(const model *m, const u8 *text, const u32 *cuts, u32 **cursors)
{
    const u32 *const nodes = TABLE(m, u32, nodes);
    const __m256i root = _mm256_set1_epi32((int)m->layout.token_root);
    trie_walks all = {0};
    for (size_t strip = 0; strip < GREEDY_STRIPS; strip++) {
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
            finished &= lane_mask(_mm256_cmpgt_epi32(all.best_end.vectors[v], all.end.vectors[v]));
        }
    }
}
