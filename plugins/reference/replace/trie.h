/* A trie of the patterns. trie.c says what its links are for. */
#ifndef FALLWAY_REFERENCE_REPLACE_TRIE_H
#define FALLWAY_REFERENCE_REPLACE_TRIE_H

#include "reference/replace/rewriter.h"

#define NO_RULE UINT32_MAX

enum {
    ROOT = 0, /* The root is no node's child, so this also means "no child". */
    NO_MATCH = 0
};

typedef struct pattern_node {
    uint32_t first_child;
    uint32_t next_sibling;
    uint32_t depth;
    uint32_t failure_link;
    uint32_t settled; /* The last match that is settled when a walk stops here. */
    uint32_t rule;    /* The earliest rule whose pattern ends here, or NO_RULE. */
    uint8_t byte;
} pattern_node;

/* Settled matches are linked from last to first, so that a node's list can extend its parent's. */
typedef struct settled_match {
    uint32_t previous;
    uint32_t offset; /* From the start of the node's string. */
    uint32_t length;
    uint32_t rule;
} settled_match;

typedef struct pattern_trie {
    uint32_t root_children[256];
    bool is_in_pattern[256];
    pattern_node *nodes;
    settled_match *matches;
    uint32_t *next_rules; /* For each rule, the next with the same pattern, or NO_RULE. */
    uint32_t longest_pattern;
    uint32_t node_count;
    uint32_t match_count;
} pattern_trie;

/* Returns the trie of the job's rules, which is built on first use, or NULL if memory runs out or
 * the job is cancelled. */
const pattern_trie *trie_of(cpu_backend *backend, rewriter *out);

/* The two halves of a cpu_derivation, whose prepared memory is a fwy_replace_table. */
void *trie_build(const void *prepared, build_progress *progress);
void trie_destroy(void *tables);

/* As trie_of, for a trie that is made in another way. */
const pattern_trie *trie_derive(cpu_backend *backend, rewriter *out, const cpu_derivation *how);

uint32_t trie_child(const pattern_trie *self, uint32_t parent, uint8_t byte);

/* A text to search. */
typedef struct trie_text {
    const uint8_t *data;
    uint64_t first; /* Where to begin. */
    uint64_t length;
    /* If it is a spelling of the job's text: the offset there of each of its bytes, and of its end.
     * Otherwise NULL. */
    const uint64_t *origins;
    uint64_t stop; /* No match is taken from this offset of the job's text on. */
} trie_text;

/* Gives the matches to `out`. Returns false if memory runs out. */
bool trie_search(const pattern_trie *self, const trie_text *text, rewriter *out);

#endif
