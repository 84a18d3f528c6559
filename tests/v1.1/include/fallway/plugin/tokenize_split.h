/*
 * The split variants of tokenize, in which a vocabulary brings its own rules for splitting text.
 *
 * The job, its spans and its state are those of tokenize.h. Input 1 is a fwy_split_header and the
 * tables that it places. The host has already found the added tokens and normalised the text, so
 * FWY_TOKENIZE_SPECIAL_AS_TEXT, FWY_ROOT_ADDED and FWY_ROOT_ADDED_LATE mean nothing here.
 *
 * ---- Markers ----
 *
 * FWY_MARKER starts a marker of FWY_MARKER_SIZE bytes, and occurs nowhere else. Each of the other
 * bytes is 0x80 plus 6 bits of an id, highest first. A marker gives that id, or nothing if the id
 * is FWY_MARKER_NO_ID. It ends the text before it and starts a new one. No document ends inside
 * one.
 *
 * ---- Splitting ----
 *
 * The text between markers is one piece. Each splitter in turn divides each piece, taken as a whole
 * text, into matches and the gaps between them: from the left, take the match that starts at each
 * place, if there is one, and go on after it. Those are the new pieces, except as the splitter's
 * flags join or drop them. The model then turns each piece into ids by itself.
 *
 * ---- Where a job may stop ----
 *
 * These places are always cuts: the end of a document; and a place before at least FWY_MARKER_SIZE
 * more bytes of its document, the first not from 0x80 to 0xbf, if a marker starts there or `cuts`
 * has the bit for the characters on either side. A marker's last byte counts as a character there.
 * A job must make progress under the same conditions as in tokenize.h.
 *
 * ---- FWY_TOKENIZE_SPLIT_WORDPIECE ----
 *
 * A piece is a word, and is matched as in tokenize.h. Under FWY_VOCAB_WHOLE_PIECES, a word that is
 * not one token gives unknown_id.
 *
 * ---- FWY_TOKENIZE_SPLIT_BPE ----
 *
 * As BPE in tokenize.h, but a piece starts as one token for each of its units, which are characters
 * or, under FWY_VOCAB_BYTE_UNITS, bytes. That token is the first of these that exists:
 *
 *   - the unit under FWY_ROOT_TOKENS; or for the last unit under FWY_VOCAB_MARKS_LAST, the unit
 *     under FWY_ROOT_SUFFIXES;
 *   - the tokens that `byte_ids` has for all of its bytes;
 *   - unknown_id, unless that is FWY_NO_TOKEN. Under FWY_VOCAB_FUSES_UNKNOWN, a run of such units
 *     has only one.
 *
 * Merges of one rank may make different tokens. A token in `byte_ids` has no token_bytes, and the
 * mark of a last unit is not among them, so two tokens may be equal. Neither a token in `byte_ids`
 * nor unknown_id is the left or right of a merge.
 *
 * ---- FWY_TOKENIZE_UNIGRAM ----
 *
 * A step leads from a character of the piece to a later place, over a token under FWY_ROOT_TOKENS.
 * From a character that is not itself a token, there is also an unknown step over that character.
 * The piece's start has the sum 0. Go through its characters in order, and offer the end of each
 * step the sum at its start plus its score, in IEEE doubles. A place keeps its first offer unless a
 * later one is higher. The ids are those of the kept steps that lead to the piece's end.
 *
 * An unknown step gives the tokens that `byte_ids` has for all of its bytes, or else unknown_id. A
 * run of unknown_id in one piece is given once.
 *
 * FWY_VOCAB_MARKS_CLOSE_CALLS is for a host that will redo some of the text with other rounding:
 *
 *   - a span starts at each character that no step passes over, and its sum starts again from 0;
 *   - each unknown step gives one unknown_id;
 *   - FWY_ID_STARTS_SPAN is set in the first id of each span;
 *   - FWY_ID_CLOSE_CALL is set in the id of a step if another offer to its end was as near to the
 *     kept one as FWY_CLOSE_CALL_MARGIN times the bytes from the span's start to that end.
 */
#ifndef FALLWAY_PLUGIN_TOKENIZE_SPLIT_H
#define FALLWAY_PLUGIN_TOKENIZE_SPLIT_H

#include <fallway/plugin/tokenize.h>

#define FWY_MARKER 0xff
#define FWY_MARKER_SIZE 5
#define FWY_MARKER_NO_ID FWY_VOCAB_MAX_IDS

#define FWY_ID_STARTS_SPAN (UINT32_C(1) << 30)
#define FWY_ID_CLOSE_CALL (UINT32_C(1) << 29)
#define FWY_CLOSE_CALL_MARGIN (1.0 / 128)

/* The host keeps within these limits. */
#define FWY_VOCAB_MAX_SPLITTERS 8
#define FWY_UNIGRAM_MAX_TOKEN_SIZE 255

/* More of fwy_vocab_header.flags. */
enum {
    FWY_VOCAB_BYTE_UNITS = 1 << 1,
    FWY_VOCAB_MARKS_LAST = 1 << 2,
    FWY_VOCAB_FUSES_UNKNOWN = 1 << 3,
    FWY_VOCAB_MARKS_CLOSE_CALLS = 1 << 4
};

/*
 * A splitter finds matches with an automaton, whose states are rows of `transitions`. It reads
 * columns: a character's description in `chars`, which for ASCII is its code; or each byte as it
 * is. After the text it reads FWY_COLUMN_END.
 *
 * An entry is twice the next row, plus 1 if a match ends *before* what was just read. Row 0 stops
 * the automaton, and the last match seen is the one that counts. No match is empty.
 */
#define FWY_COLUMNS 256
#define FWY_COLUMN_END 255

enum {
    FWY_SPLITTER_READS_BYTES = 1 << 0,

    /* At most one of these is set. */
    FWY_SPLITTER_DROPS_MATCHES = 1 << 1,
    FWY_SPLITTER_DROPS_GAPS = 1 << 2,
    FWY_SPLITTER_JOINS_MATCHES = 1 << 3,    /* that have no gap between them */
    FWY_SPLITTER_JOINS_GAP_BEFORE = 1 << 4, /* to the match after it */
    FWY_SPLITTER_JOINS_GAP_AFTER = 1 << 5   /* to the match before it */
};

typedef struct fwy_splitter {
    uint32_t first_row;
    uint32_t flags;
} fwy_splitter;

typedef struct fwy_split_header {
    /* Of its tables, `replacements` is empty. Unigram has token_starts and token_bytes too. */
    fwy_vocab_header vocab;

    uint32_t splitter_count;
    fwy_splitter splitters[FWY_VOCAB_MAX_SPLITTERS];
    fwy_vocab_table transitions; /* uint16_t: FWY_COLUMNS for each row */

    /* uint8_t. For the columns a and b of two neighbours, bit b % 8 of element
     * (a * FWY_COLUMNS + b) / 8 is set if the place between them is a cut. */
    fwy_vocab_table cuts;

    /* The same for the place after a and before U+0020, where b follows that. A job need not find
     * these cuts, but they part a word from the indentation before it. */
    fwy_vocab_table space_cuts;

    /* uint32_t: the token that stands for each byte of a character that has none, or FWY_NO_TOKEN.
     * It is empty if there are no such tokens. */
    fwy_vocab_table byte_ids;

    fwy_vocab_table scores; /* double: Unigram's score for each id */
    double unknown_score;
} fwy_split_header;

static inline bool fwy_tokenize_is_split(uint32_t variant)
{
    return variant >= FWY_TOKENIZE_SPLIT_WORDPIECE && variant <= FWY_TOKENIZE_UNIGRAM;
}

#endif
