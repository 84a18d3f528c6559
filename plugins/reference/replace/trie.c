/*
 * Leftmost-longest matching by walking a trie of the patterns forwards.
 *
 * A plain walk that gets stuck would go back and read the same text again, which is quadratic. But
 * the text that it has read is the node's own string, so what would come of reading it again is
 * known beforehand: some matches that are now settled, and a shallower node to resume from.
 */
#include "reference/replace/trie.h"

#include <stdlib.h>

#include "common/util.h"
#include "reference/replace/rewriter.h"

uint32_t trie_child(const trie *self, uint32_t parent, uint8_t byte)
{
    if (parent == ROOT)
        return self->root_children[byte];
    uint32_t child = self->nodes[parent].first_child;
    while (child != ROOT && self->nodes[child].byte != byte)
        child = self->nodes[child].next_sibling;
    return child;
}

static uint32_t add_match(trie *self, uint32_t previous, uint32_t offset, uint32_t rule)
{
    self->matches[++self->match_count] = (match){previous, offset, rule};
    return self->match_count;
}

/* Rules go in last first, so that the earliest of equals prevails. */
static void insert(trie *self, const uint8_t *pattern, uint32_t length, uint32_t rule)
{
    uint32_t at = ROOT;
    for (uint32_t i = 0; i < length; i++) {
        uint32_t child = trie_child(self, at, pattern[i]);
        self->is_in_pattern[pattern[i]] = true;
        if (child == ROOT) {
            child = self->node_count++;
            self->nodes[child] = (node){.next_sibling = self->nodes[at].first_child,
                                        .depth = i + 1,
                                        .rule = NO_RULE,
                                        .byte = pattern[i]};
            self->nodes[at].first_child = child;
            if (at == ROOT)
                self->root_children[pattern[i]] = child;
        }
        at = child;
    }
    self->next_rules[rule] = self->nodes[at].rule;
    self->nodes[at].rule = rule;
    self->nodes[at].settled = add_match(self, NO_MATCH, 0, rule);
}

/* Fills `stack` with the matches settled at a node, last first, and returns how many there are. */
static uint32_t list_settled(const trie *self, uint32_t at, uint32_t *stack)
{
    uint32_t count = 0;
    for (uint32_t m = self->nodes[at].settled; m != NO_MATCH; m = self->matches[m].previous)
        stack[count++] = m;
    return count;
}

/* A node that ends no pattern settles what its parent does, and then walks on with its own byte. */
static void link_node(trie *self, const node *parent, node *child, uint32_t *stack)
{
    child->settled = parent->settled;
    uint32_t at = parent->resume;
    for (; at != ROOT && trie_child(self, at, child->byte) == ROOT; at = self->nodes[at].resume) {
        const uint32_t base = parent->depth - self->nodes[at].depth;
        for (uint32_t i = list_settled(self, at, stack); i > 0; i--) {
            const match found = self->matches[stack[i - 1]];
            child->settled = add_match(self, child->settled, base + found.offset, found.rule);
        }
    }
    child->resume = trie_child(self, at, child->byte);
}

/* Breadth first, since a node needs the links of shallower ones. */
static void link_nodes(trie *self, uint32_t *queue, uint32_t *stack)
{
    uint32_t queued = 0;
    queue[queued++] = ROOT;
    for (uint32_t next = 0; next < queued; next++) {
        const node *const parent = &self->nodes[queue[next]];
        for (uint32_t at = parent->first_child; at != ROOT; at = self->nodes[at].next_sibling) {
            queue[queued++] = at;
            if (parent->depth > 0 && self->nodes[at].settled == NO_MATCH)
                link_node(self, parent, &self->nodes[at], stack);
        }
    }
}

static void destroy_trie(void *tables)
{
    trie *const self = tables;
    free(self->nodes);
    free(self->matches);
    free(self->next_rules);
    free(self);
}

static void *build_trie(const void *prepared, uint64_t size)
{
    (void)size;
    const fwy_replace_table *const table = prepared;
    const fwy_replace_rule *const rules = fwy_replace_rules(table);
    size_t total = 1;
    for (uint32_t i = 0; i < table->rule_count; i++)
        total += rules[i].pattern_length;

    trie *const self = calloc(1, sizeof *self);
    if (!self)
        return NULL;
    self->node_count = 1;
    self->nodes = calloc(total, sizeof *self->nodes);
    /* The matches settled along one pattern do not overlap, so there are no more than its bytes. */
    self->matches = calloc(total + table->rule_count, sizeof *self->matches);
    self->next_rules = calloc(table->rule_count + 1, sizeof *self->next_rules);
    uint32_t *const queue = calloc(total + table->longest_pattern, sizeof *queue);
    if (!self->nodes || !self->matches || !self->next_rules || !queue) {
        free(queue);
        destroy_trie(self);
        return NULL;
    }
    for (uint32_t i = table->rule_count; i-- > 0;)
        insert(self, fwy_replace_string(table, rules[i].pattern_offset), rules[i].pattern_length,
               i);
    link_nodes(self, queue, queue + total);
    free(queue);
    return self;
}

const trie *trie_of(cpu_backend *backend, const fwy_job *job)
{
    static const cpu_derivation derivation = {build_trie, destroy_trie};
    return cpu_derive(backend, &job->inputs[FWY_REPLACE_IN_TABLE], &derivation);
}

static void walk(const trie *self, rewriter *out, uint32_t *stack)
{
    uint32_t at = ROOT;
    for (uint64_t offset = out->params->first; offset < out->length || at != ROOT;) {
        const uint32_t child =
            offset < out->length ? trie_child(self, at, out->text[offset]) : ROOT;
        if (child != ROOT || at == ROOT) {
            at = child;
            if (!rewriter_continues(out, ++offset))
                return;
            continue;
        }
        const uint64_t base = offset - self->nodes[at].depth;
        for (uint32_t i = list_settled(self, at, stack); i > 0; i--) {
            const match *const found = &self->matches[stack[i - 1]];
            if (!rewriter_match(out, base + found->offset, found->rule))
                return;
        }
        at = self->nodes[at].resume;
    }
}

bool search_trie(cpu_backend *backend, rewriter *out)
{
    const trie *const self = trie_of(backend, out->job);
    uint32_t *const stack = malloc(out->table->longest_pattern * sizeof *stack);
    const bool is_ready = self && stack;
    if (is_ready)
        walk(self, out, stack);
    free(stack);
    return is_ready;
}
