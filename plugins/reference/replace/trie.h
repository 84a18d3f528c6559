/* A trie of the patterns. trie.c says what its links are for. */
#ifndef FALLWAY_REFERENCE_REPLACE_TRIE_H
#define FALLWAY_REFERENCE_REPLACE_TRIE_H

#include "common/cpu_backend.h"

#define NO_RULE UINT32_MAX

enum {
    ROOT = 0, /* and, since it is nobody's child, "no child" */
    NO_MATCH = 0
};

typedef struct node {
    uint32_t first_child;
    uint32_t next_sibling;
    uint32_t depth;
    uint32_t resume;
    uint32_t settled; /* the last match that is settled when the walk gets stuck here */
    uint32_t rule;    /* the earliest whose pattern ends here, or NO_RULE */
    uint8_t byte;
} node;

/* A list that runs backwards, so that a node can extend its parent's. */
typedef struct match {
    uint32_t previous;
    uint32_t offset; /* within the node's string */
    uint32_t rule;
} match;

typedef struct trie {
    uint32_t root_children[256];
    bool is_in_pattern[256];
    node *nodes;
    match *matches;
    uint32_t *next_rules; /* by rule: the next with the same pattern, or NO_RULE */
    uint32_t node_count;
    uint32_t match_count;
} trie;

/* NULL if memory runs out. */
const trie *trie_of(cpu_backend *backend, const fwy_job *job);

uint32_t trie_child(const trie *self, uint32_t parent, uint8_t byte);

#endif
