/*
 * The variants of tokenize that normalise a text where it lies, so that resident text need not go
 * to the host and back.
 *
 * A normaliser leaves nearly every character alone, and what it does to the others depends only on
 * their neighbours. These *islands* repeat, so even a long text has few different ones. A survey
 * lists them, the host works out what becomes of each, and an edit puts that in. A backend thus
 * needs to know no normaliser. It offers both variants or neither.
 *
 *   params    fwy_island_params
 *   input 0   the text: any bytes, at most FWY_TOKENIZE_MAX_TEXT of them
 *   input 1   the vocabulary, as in tokenize.h
 *   input 2   where documents end, as in tokenize.h. If is_last is set, the last of them is the end
 *             of the text. If not, there are none, and the document goes on after the text.
 *   input 3   a fwy_anchor_rules, in prepared memory
 *
 * ---- Anchors and islands ----
 *
 * A character is an anchor if it has FWY_MAY_ANCHOR, it is neither the first nor the last of its
 * document, the character after it lacks FWY_LEANS_BACK, and no token covers it. A token is the
 * longest under params.root that starts at some character and lies within its document. It covers
 * its own characters and the one after them.
 *
 * An island is a longest run of one document's characters that are not anchors. But under
 * FWY_ANCHORS_KEEP_SPACE, a single U+0020 between two anchors is no island.
 *
 * An island's *key* is a uint32_t head, and then the bytes of the anchor before the island, unless
 * that starts a document, and of the island itself. The head is FWY_ISLAND_HEAD of the number of
 * those bytes. Zeros pad a key to a multiple of 4 bytes.
 *
 * ---- Where a job stops ----
 *
 * With is_last, at the end of the text. Otherwise at the last anchor that starts from
 * FWY_ISLAND_MARGIN to FWY_ISLAND_MARGIN + 2 * FWY_MAX_ISLAND bytes before the end, or at 0 if
 * there is none. A job whose output would not fit consumes and produces nothing.
 *
 * ---- FWY_TOKENIZE_SURVEY ----
 *
 *   output 0  empty
 *   output 1  each different key of the text consumed, in the order in which they first occur
 *
 * If an island has more than FWY_MAX_ISLAND bytes, the output does not fit.
 *
 * ---- FWY_TOKENIZE_EDIT ----
 *
 *   input 4   uint32_t[]: the edits. No island of the text has more than FWY_MAX_ISLAND bytes.
 *   output 0  the text consumed, with each island that has an edit replaced
 *   output 1  uint64_t[]: for each document end, how many bytes of output 0 come before it
 *
 * The first params.slot_count elements of input 4 are a hash table, with at least one 0. Each other
 * slot is the index of an edit: a key, a uint32_t size, and that many bytes to put in place of the
 * island, at most FWY_MAX_ISLAND_GROWTH times as many as it has. The search for a key starts at
 * fwy_island_hash modulo slot_count, and goes on through the next slots, wrapping round, up to a 0.
 */
#ifndef FALLWAY_PLUGIN_TOKENIZE_ISLANDS_H
#define FALLWAY_PLUGIN_TOKENIZE_ISLANDS_H

#include <fallway/plugin/tokenize.h>

enum {
    FWY_ISLANDS_IN_RULES = 3,
    FWY_ISLANDS_IN_EDITS = 4,
    FWY_ISLANDS_OUT_TEXT = 0,
    FWY_ISLANDS_OUT_KEYS = 1
};

#define FWY_MAX_ISLAND (UINT32_C(1) << 16)
#define FWY_MAX_ISLAND_GROWTH 256
#define FWY_ISLAND_MARGIN (FWY_VOCAB_MAX_TOKEN_SIZE + 8)

typedef struct fwy_island_params {
    uint64_t origin;       /* of the ends */
    uint32_t is_continued; /* the text starts at an anchor, and not with a document */
    uint32_t root;         /* a fwy_vocab_root */
    uint32_t slot_count;   /* FWY_TOKENIZE_EDIT: a power of 2 */
    uint32_t reserved;
} fwy_island_params;

/* A character from FWY_ANCHOR_CODES on, or a byte that is not part of a well-formed one, has
 * FWY_LEANS_BACK and FWY_MAY_OPEN_TOKEN. */
#define FWY_ANCHOR_CODES 0x10000

enum {
    FWY_MAY_ANCHOR = 1 << 0,
    FWY_LEANS_BACK = 1 << 1,
    FWY_MAY_OPEN_TOKEN = 1 << 2 /* no token starts at a character without it */
};

enum {
    FWY_ANCHORS_KEEP_SPACE = 1 << 0
};

typedef struct fwy_anchor_rules {
    uint8_t traits[FWY_ANCHOR_CODES];
    uint32_t flags;
} fwy_anchor_rules;

enum {
    FWY_ISLAND_STARTS_DOCUMENT = 1 << 0,
    FWY_ISLAND_ENDS_DOCUMENT = 1 << 1
};

#define FWY_ISLAND_HEAD(size, edges) ((size) << 2 | (edges))
#define FWY_ISLAND_SIZE(head) ((head) >> 2)

/* With its head and its padding. */
static inline uint32_t fwy_island_key_size(uint32_t head)
{
    return (uint32_t)sizeof head + (FWY_ISLAND_SIZE(head) + 3) / 4 * 4;
}

static inline uint32_t fwy_island_hash(uint32_t head, const uint8_t *text)
{
    uint32_t hash = head;
    for (uint32_t i = 0; i < FWY_ISLAND_SIZE(head); i++)
        hash = ((hash << 9 | hash >> 23) + text[i]) * UINT32_C(0x9e3779b1);
    return hash ^ hash >> 16;
}

#endif
