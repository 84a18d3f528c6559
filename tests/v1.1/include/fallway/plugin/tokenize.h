/*
 * tokenize: turns text into the ids of a vocabulary.
 *
 *   params    fwy_tokenize_params
 *   input 0   the text: any bytes, at most FWY_TOKENIZE_MAX_TEXT of them
 *   input 1   the vocabulary, in prepared memory: a fwy_vocab_header and the tables that it places
 *   input 2   uint64_t[]: where documents end, never falling. Less params.origin, each is an
 *             offset from 1 to the length of the text. Equal ends make empty documents.
 *   output 0  uint32_t[]: the ids. There are never more ids than bytes of text.
 *   output 1  uint64_t[]: for each document end up to and including `consumed`, how many of this
 *             job's ids come before it. It has room for every end.
 *   state     none comes in; the result's counts the ids
 *
 * Each document is a text of its own. If is_last is set, the end of input 0 ends one too.
 *
 * ---- Where a job may stop ----
 *
 * A cut is a place where the text can be split in two, and each half taken as a text of its own,
 * with no change to the ids, whatever may follow input 0. `consumed` is a cut, and the ids are
 * those of all the text before it. These places are always cuts:
 *
 *   - the end of a document;
 *   - greedy: the end of a token that starts `longest` bytes or more before the end of input 0, and
 *     a place between two bytes that are next to each other in no token;
 *   - otherwise, a place before at least 4 more bytes of its document, the first not from 0x80 to
 *     0xbf, if the two bytes round it are next to each other in no added token, and
 *       WordPiece: the character before or after it is a FWY_CHAR_SPACE or FWY_CHAR_ALONE;
 *       BPE: N comes before anything but N; or L before anything but L, a mark or an apostrophe;
 *       or anything but W before a FWY_CHAR_SPACE.
 *
 * Given room for an id for each byte, a job consumes something if is_last is set, or if there is
 * such a place FWY_TOKENIZE_MAX_TAIL bytes or more from both ends of its text. Otherwise it may
 * consume nothing, and the host comes back with more text and that much room.
 *
 * ---- Greedy ----
 *
 * From the start, take the longest token that the remaining text begins with. If there is none,
 * give unknown_id and move on by one byte.
 *
 * ---- Added tokens (WordPiece and BPE) ----
 *
 * These are taken out first. From the left, find the longest token under FWY_ROOT_ADDED at each
 * place, and go on after it. It gives its id, and ends the text before it and starts a new one;
 * but under FWY_TOKENIZE_SPECIAL_AS_TEXT one marked FWY_TOKEN_SPECIAL is stepped over as plain
 * text. One marked FWY_TOKEN_EATS_SPACE takes the W off the end of the text before it. Then do the
 * same with FWY_ROOT_ADDED_LATE in each stretch that remains.
 *
 * ---- WordPiece ----
 *
 * Drop each FWY_CHAR_IGNORED, and replace each character that has a replacement. Words end at each
 * FWY_CHAR_SPACE, which is dropped, and round each FWY_CHAR_ALONE, which is a word. Match a word
 * greedily: its first token under FWY_ROOT_TOKENS, the others under FWY_ROOT_SUFFIXES. A word with
 * more than max_word_chars characters, or with a place where nothing matches, gives one unknown_id.
 *
 * ---- BPE ----
 *
 * Split the text into pieces by the rule that fwy_bpe_split names. Under FWY_VOCAB_WHOLE_PIECES, a
 * piece that is a token gives that token. Any other starts as the tokens of its bytes, leaving out
 * bytes that have none. Then, while two neighbours are a fwy_bpe_merge, join those of the lowest
 * rank, and of these the leftmost.
 */
#ifndef FALLWAY_PLUGIN_TOKENIZE_H
#define FALLWAY_PLUGIN_TOKENIZE_H

#include <fallway/plugin.h>

typedef enum fwy_tokenize_variant {
    FWY_TOKENIZE_GREEDY = 0,
    FWY_TOKENIZE_WORDPIECE = 1,
    FWY_TOKENIZE_BPE = 2,

    /* tokenize_split.h defines these. */
    FWY_TOKENIZE_SPLIT_WORDPIECE = 3,
    FWY_TOKENIZE_SPLIT_BPE = 4,
    FWY_TOKENIZE_UNIGRAM = 5,

    /* tokenize_islands.h defines these. */
    FWY_TOKENIZE_SURVEY = 6,
    FWY_TOKENIZE_EDIT = 7
} fwy_tokenize_variant;

enum {
    FWY_TOKENIZE_IN_TEXT = 0,
    FWY_TOKENIZE_IN_VOCAB = 1,
    FWY_TOKENIZE_IN_ENDS = 2,
    FWY_TOKENIZE_OUT_IDS = 0,
    FWY_TOKENIZE_OUT_ENDS = 1
};

enum {
    /* Output 0 is empty, and stays so. The ids are counted all the same. */
    FWY_TOKENIZE_COUNT_ONLY = 1 << 0,
    FWY_TOKENIZE_SPECIAL_AS_TEXT = 1 << 1
};

typedef struct fwy_tokenize_params {
    uint64_t origin;
    uint64_t flags;
} fwy_tokenize_params;

/* The words of fwy_job_result.state. */
enum {
    FWY_TOKENIZE_STATE_IDS = 0 /* how many ids the job found */
};

#define FWY_TOKENIZE_MAX_TAIL 8192

/* The host keeps within these limits. */
#define FWY_TOKENIZE_MAX_TEXT (UINT32_C(1) << 30)
#define FWY_VOCAB_MAX_IDS ((UINT32_C(1) << 21) - 1)   /* ids are below this */
#define FWY_VOCAB_MAX_RANKS ((UINT32_C(1) << 22) - 1) /* and ranks below this */
#define FWY_VOCAB_MAX_SLOTS (UINT32_C(1) << 22)
#define FWY_VOCAB_MAX_TOKEN_SIZE 1024
#define FWY_VOCAB_MAX_WORD_CHARS 200

/* ---- The vocabulary ------------------------------------------------------------------------- */

#define FWY_NO_TOKEN UINT32_MAX

/* An array within the vocabulary. One that a variant does not use is empty. */
typedef struct fwy_vocab_table {
    uint32_t offset; /* in bytes from the start of the header; a multiple of 64 */
    uint32_t count;  /* of elements */
} fwy_vocab_table;

typedef enum fwy_vocab_root {
    FWY_ROOT_TOKENS = 0,   /* greedy, WordPiece */
    FWY_ROOT_SUFFIXES = 1, /* WordPiece; without their "##" */
    FWY_ROOT_ADDED = 2,
    FWY_ROOT_ADDED_LATE = 3,
    FWY_ROOT_COUNT = 4
} fwy_vocab_root;

/* Set in the value of an added token, beside its id. */
#define FWY_TOKEN_SPECIAL (UINT32_C(1) << 30)
#define FWY_TOKEN_EATS_SPACE (UINT32_C(1) << 29) /* BPE only */
#define FWY_TOKEN_ID(value) ((value)&FWY_VOCAB_MAX_IDS)

enum {
    FWY_VOCAB_WHOLE_PIECES = 1 << 0
};

typedef struct fwy_vocab_header {
    uint32_t variant;
    uint32_t flags;
    uint32_t unknown_id;
    uint32_t longest;        /* no token has more bytes; at least 1 */
    uint32_t max_word_chars; /* WordPiece */
    uint32_t split;          /* BPE: a fwy_bpe_split */

    /* A double-array trie: three uint32_t arrays with an element for each slot. From slot s, byte c
     * leads to t = base[s] + c if there is such a slot and check[t] is s. values[t] is the id of
     * the token that ends at t, or FWY_NO_TOKEN. No base is above 2^31, no path leads back to a
     * slot that it has passed, and a root's own value means nothing. */
    uint32_t roots[FWY_ROOT_COUNT]; /* slots; FWY_NO_TOKEN where there are no such tokens */
    fwy_vocab_table base;
    fwy_vocab_table check;
    fwy_vocab_table values;

    /* WordPiece and BPE. Code point u is described by the uint32_t
     * chars[char_pages[u / FWY_CHAR_PAGE] * FWY_CHAR_PAGE + u % FWY_CHAR_PAGE]. A byte that is not
     * part of a well-formed UTF-8 character is a character of its own, described as U+FFFD is. */
    fwy_vocab_table char_pages; /* uint16_t */
    fwy_vocab_table chars;
    fwy_vocab_table replacements; /* uint8_t: UTF-8 */

    /* BPE. Token i is token_bytes from token_starts[i] up to token_starts[i + 1]; an unused id is
     * empty. No two tokens are equal. */
    fwy_vocab_table token_starts; /* uint32_t */
    fwy_vocab_table token_bytes;  /* uint8_t */
    fwy_vocab_table merges;       /* fwy_bpe_merge, in no order */
} fwy_vocab_header;

static inline const void *fwy_vocab_data(const fwy_vocab_header *header, fwy_vocab_table table)
{
    return (const uint8_t *)header + table.offset;
}

/* The bytes of `joined` are those of `left` and then `right`. No pair is listed twice, and merges
 * of one rank make the same token. */
typedef struct fwy_bpe_merge {
    uint32_t left;
    uint32_t right;
    uint32_t joined;
    uint32_t rank;
} fwy_bpe_merge;

/* ---- Characters ----------------------------------------------------------------------------- */

#define FWY_CHAR_PAGE 256

/* The kind is the low byte of a character's description. ASCII is the same in every vocabulary.
 * BPE: its white space is 0x09 to 0x0d and 0x20; no other white space is above U+3000, or from
 * U+00C0 to U+0FFF. WordPiece: tab, LF, CR and 0x20 are spaces, other controls are ignored, and
 * all else but letters and digits stands alone. */
typedef enum fwy_char_kind {
    FWY_CHAR_OTHER = 0, /* WordPiece: part of a word */
    FWY_CHAR_SPACE = 1, /* BPE: white space but CR and LF */

    /* WordPiece only */
    FWY_CHAR_IGNORED = 2,
    FWY_CHAR_ALONE = 3,

    /* BPE only */
    FWY_CHAR_NEWLINE = 4, /* CR and LF */
    FWY_CHAR_NUMBER = 5,
    FWY_CHAR_MARK = 6,
    FWY_CHAR_UPPER = 7,
    FWY_CHAR_LOWER = 8,
    FWY_CHAR_CASELESS = 9
} fwy_char_kind;

#define FWY_CHAR_KIND(description) ((description)&0xff)

/* WordPiece: a character may stand for others, given as bytes of `replacements`; size 0 means that
 * it stands for itself. There are no more of them than it has bytes, and they take its kind. */
#define FWY_CHAR_REPLACEMENT_SIZE(description) ((description) >> 8 & 0xf)
#define FWY_CHAR_REPLACEMENT_OFFSET(description) ((description) >> 12)

/*
 * Regular expressions, in which the first alternative that matches wins.
 *
 *     L  UPPER, LOWER or CASELESS     U  UPPER, CASELESS or MARK     R  NEWLINE
 *     N  NUMBER                       D  LOWER, CASELESS or MARK     W  SPACE or NEWLINE
 *     O  anything but W, L and N      P  anything but R, L and N     _  U+0020
 *     c  '(s|t|re|ve|m|ll|d)          C  c in any ASCII case, with U+017F as an s
 *     T  W+(?![^W]) | W+              $  the end of the text
 */
typedef enum fwy_bpe_split {
    FWY_SPLIT_R50K = 0,   /* c | _?L+ | _?N+ | _?O+ | T */
    FWY_SPLIT_CL100K = 1, /* C | P?L+ | N{1,3} | _?O+R* | W+$ | W*R | T */
    FWY_SPLIT_LLAMA3 = 2, /* C | P?L+ | N{1,3} | _?O+R* | W*R | T */
    FWY_SPLIT_QWEN = 3,   /* C | P?L+ | N | _?O+R* | W*R | T */
    FWY_SPLIT_O200K = 4   /* P?U*D+C? | P?U+D*C? | N{1,3} | _?O+[R/]* | W*R | T */
} fwy_bpe_split;

#endif
