/*
 * align: exact pairwise alignment with affine gaps, and Viterbi scores against profiles.
 *
 * There are no parameters and no state, and output 0 is empty. A job does all that it is given: it
 * consumes the whole of input 0, and produces the whole of output 1 and, in output 2, the bytes of
 * its runs. The spans, by variant:
 *
 *               SEARCH             PAIRS              PATHS              VITERBI
 *   input 0     queries' letters   pairs' letters     pairs' letters     (empty)
 *   input 1     their starts       their starts       their starts       the profiles' starts
 *   input 2     fwy_align_scoring  fwy_align_scoring  fwy_align_scoring  fwy_align_node[]
 *   input 3     targets' letters                                         targets' letters
 *   input 4     their starts                                             their starts
 *   input 5                                                              fwy_align_flanks[targets]
 *   output 1    int32_t scores     int32_t scores     fwy_align_path[]   float scores
 *   output 2                                          uint32_t runs
 *
 * Starts divide a span into n items, n at least 1. They are n + 1 uint64_t byte positions that
 * never fall. The last stands for the span's end, so position p is at offset length - (last - p);
 * the first may lie after the span's beginning. A span of letters is shorter than 4 GiB, and a
 * sequence may be empty.
 *
 * SEARCH and VITERBI score every query, or profile, against every target: all the targets for the
 * first, then all for the next. Targets are prepared memory, and come longest first. In PAIRS and
 * PATHS, sequences 2k and 2k + 1 are the query and target of pair k.
 *
 * The three INFIX variants have the spans of SEARCH, PAIRS and PATHS. Their scoring is always of
 * FWY_ALIGN_KIND_INFIX, and that of the other variants never is.
 *
 * ---- Scores ----
 *
 * For a query q of m letters and a target t of n, counted from 1:
 *
 *     E(i,j) = max(H(i,j-1) - open, E(i,j-1) - extend)         t[j] faces a gap
 *     F(i,j) = max(H(i-1,j) - open, F(i-1,j) - extend)         q[i] faces a gap
 *     H(i,j) = max(H(i-1,j-1) + matrix[q[i]][t[j]], E(i,j), F(i,j)), and at least 0 if local
 *
 * E and F are minus infinity in row 0 and column 0. H is fwy_align_border in column 0, and
 * fwy_align_top_border in row 0. The score is H at the end cell. That is (m,n) if global; otherwise
 * it is the best cell with i and j from 1, which must lie in row m if infix, and in row m or column
 * n if semiglobal. Among equals it is the one with the least j, then the least i. Where there is no
 * such cell, or a local score is 0, the end cell is (m,0) if infix and otherwise (0,0).
 *
 * The host sees to it that open >= extend >= 0, and that fwy_align_reach is at most INT32_MAX.
 *
 * ---- Paths ----
 *
 * The path runs back from the end cell. Where H has several sources it takes the diagonal, then E,
 * then F; and a gap is traced no further than the first cell from which it can have opened. A
 * local path stops at the first H that is 0, a semiglobal one at row 0 or column 0, and a global
 * one goes on from there to (0,0) in one gap. An infix path stops at row 0, and goes there from
 * column 0 in one gap. The runs of all paths follow each other in output 2,
 * each path's from its beginning, with no two neighbours of one kind. The output has room for a run
 * per letter. Sequences are shorter than 2^28, and m * n is at most 2^38.
 *
 * ---- Viterbi ----
 *
 * This is HMMER's generic Viterbi for local alignments with several hits, in nats. Every sum is one
 * IEEE single-precision addition, in the order written, so all backends give the same bits. M, I
 * and D are minus infinity in row 0 and before the first node; N is 0 and J minus infinity. For
 * each letter x of the target, with primes for the row before, and for each node k:
 *
 *     B    = max(N, J) + move
 *     M(k) = max(M'(k-1) + mm, I'(k-1) + im, D'(k-1) + dm, B + entry) + match[x]
 *     I(k) = max(M'(k) + mi, I'(k) + ii), or minus infinity if x is no letter
 *     D(k) = max(M(k-1) + md, D(k-1) + dd)
 *     J    = max(J + loop, the largest M(k) + FWY_ALIGN_LOG_HALF)
 *     N    = N + loop
 *
 * The score is (J + move) - null. No number in a node is NaN or plus infinity, and no target is
 * longer than FWY_ALIGN_MAX_VITERBI_LENGTH.
 */
#ifndef FALLWAY_PLUGIN_ALIGN_H
#define FALLWAY_PLUGIN_ALIGN_H

#include <fallway/plugin.h>

typedef enum fwy_align_variant {
    FWY_ALIGN_SEARCH = 0,
    FWY_ALIGN_PAIRS = 1,
    FWY_ALIGN_PATHS = 2,
    FWY_ALIGN_VITERBI = 3,
    FWY_ALIGN_INFIX_SEARCH = 4,
    FWY_ALIGN_INFIX_PAIRS = 5,
    FWY_ALIGN_INFIX_PATHS = 6
} fwy_align_variant;

/* The variant, of the first four, whose spans this one has. */
static inline fwy_align_variant fwy_align_layout(uint32_t variant)
{
    return (fwy_align_variant)(variant % FWY_ALIGN_INFIX_SEARCH);
}

enum {
    FWY_ALIGN_IN_LETTERS = 0,
    FWY_ALIGN_IN_STARTS = 1,
    FWY_ALIGN_IN_MODEL = 2,
    FWY_ALIGN_IN_TARGETS = 3,
    FWY_ALIGN_IN_TARGET_STARTS = 4,
    FWY_ALIGN_IN_FLANKS = 5,
    FWY_ALIGN_OUT_RESULTS = 1,
    FWY_ALIGN_OUT_RUNS = 2
};

/* Tables are indexed by code. They have room for 32, and are zero past the last. */
#define FWY_ALIGN_CODES 27
#define FWY_ALIGN_TABLE_SIZE 32

/* 1 to 26 for the letters of either case, and 0 for any other byte, such as the stop '*'. */
static inline uint8_t fwy_align_code(uint8_t letter)
{
    const uint8_t place = (uint8_t)((letter | 0x20) - 'a');
    return place < 26 ? (uint8_t)(place + 1) : 0;
}

typedef enum fwy_align_kind {
    FWY_ALIGN_KIND_LOCAL = 0,
    FWY_ALIGN_KIND_GLOBAL = 1,
    FWY_ALIGN_KIND_SEMIGLOBAL = 2,
    FWY_ALIGN_KIND_INFIX = 3
} fwy_align_kind;

typedef struct fwy_align_scoring {
    uint32_t kind;
    int32_t open;
    int32_t extend;
    int32_t best; /* the largest entry of the matrix, or 0 if that is more */
    int8_t matrix[FWY_ALIGN_TABLE_SIZE][FWY_ALIGN_TABLE_SIZE]; /* [query][target] */
    uint8_t symbol[FWY_ALIGN_TABLE_SIZE]; /* two codes match if their symbols are equal */
} fwy_align_scoring;

/* H(k,0), and but for an infix alignment, H(0,k). */
static inline int32_t fwy_align_border(const fwy_align_scoring *scoring, uint32_t k)
{
    if (k == 0 || (scoring->kind != FWY_ALIGN_KIND_GLOBAL && scoring->kind != FWY_ALIGN_KIND_INFIX))
        return 0;
    return -scoring->open - (int32_t)(k - 1) * scoring->extend;
}

/* H(0,k). */
static inline int32_t fwy_align_top_border(const fwy_align_scoring *scoring, uint32_t k)
{
    return scoring->kind == FWY_ALIGN_KIND_GLOBAL ? fwy_align_border(scoring, k) : 0;
}

/* How far from 0 any H, E or F of an m by n matrix can be. The bound is loose, so that it also
 * covers a kernel's padding and its stand-ins for minus infinity. */
static inline uint64_t fwy_align_reach(const fwy_align_scoring *scoring, uint64_t m, uint64_t n)
{
    const uint64_t gap_length = 2 * m + 64 + (scoring->kind == FWY_ALIGN_KIND_GLOBAL ? n : 0);
    const uint64_t below = 4 * (uint64_t)scoring->open + gap_length * (uint64_t)scoring->extend;
    const uint64_t above = (m < n ? m : n) * (uint64_t)scoring->best;
    return (above > below ? above : below) + 128;
}

/* Ranges count from 0 and leave out their ends. */
typedef struct fwy_align_path {
    int32_t score;
    uint32_t query_begin;
    uint32_t query_end;
    uint32_t target_begin;
    uint32_t target_end;
    uint32_t run_count;
} fwy_align_path;

/* A run is its length << FWY_ALIGN_RUN_SHIFT | its kind, as in BAM. */
enum {
    FWY_ALIGN_RUN_SHIFT = 4,
    FWY_ALIGN_RUN_INSERTION = 1, /* F: query letters only */
    FWY_ALIGN_RUN_DELETION = 2,  /* E: target letters only */
    FWY_ALIGN_RUN_MATCH = 7,
    FWY_ALIGN_RUN_MISMATCH = 8
};

#define FWY_ALIGN_MAX_NODES 32768
#define FWY_ALIGN_MAX_VITERBI_LENGTH 1000000 /* beyond it, `loop` is lost to rounding */
#define FWY_ALIGN_LOG_HALF (-0.693147182f)

/* A profile is 1 to FWY_ALIGN_MAX_NODES of these. */
typedef struct fwy_align_node {
    float entry;
    float mm, im, dm, md, dd; /* from the node before */
    float mi, ii;             /* within this one */
    float match[FWY_ALIGN_TABLE_SIZE];
} fwy_align_node;

/* What depends on a target's length. */
typedef struct fwy_align_flanks {
    float move;
    float loop;
    float null;
} fwy_align_flanks;

#endif
