/*
 * Leftmost-longest matching by walking a trie of the patterns forwards.
 *
 * When a plain walk can go no further, it goes back and reads the same text again, which takes
 * quadratic time. But the text that it has read is the string of the node where it stopped, so
 * the outcome of reading it again can be worked out beforehand. Each node stores that outcome:
 * the matches that are now settled, and a failure link to the shallower node from which the walk
 * goes on.
 */
#include "reference/replace/trie.h"

#include <stdlib.h>

#include "support/util.h"

uint32_t trie_child(const pattern_trie *self, uint32_t parent, uint8_t byte)
{
    if (parent == ROOT)
        return self->root_children[byte];
    uint32_t child = self->nodes[parent].first_child;
    while (child != ROOT && self->nodes[child].byte != byte)
        child = self->nodes[child].next_sibling;
    return child;
}

static uint32_t add_match(pattern_trie *self, settled_match added)
{
    self->matches[++self->match_count] = added;
    return self->match_count;
}

/* Rules are inserted last first, so that the earliest of several with one pattern ends up at its
 * node. */
static void insert(pattern_trie *self, const uint8_t *pattern, uint32_t length, uint32_t rule,
                   build_progress *progress)
{
    uint32_t at = ROOT;
    for (uint32_t i = 0; i < length && build_continues(progress, BUILD_SLOW_STEP); i++) {
        uint32_t child = trie_child(self, at, pattern[i]);
        self->is_in_pattern[pattern[i]] = true;
        if (child == ROOT) {
            child = self->node_count++;
            self->nodes[child] = (pattern_node){.next_sibling = self->nodes[at].first_child,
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
    self->nodes[at].settled = add_match(self, (settled_match){NO_MATCH, 0, length, rule});
}

/* Fills `stack` with the matches settled at a node, last first, and returns how many there are. */
static uint32_t list_settled(const pattern_trie *self, uint32_t at, uint32_t *stack)
{
    uint32_t count = 0;
    for (uint32_t m = self->nodes[at].settled; m != NO_MATCH; m = self->matches[m].previous)
        stack[count++] = m;
    return count;
}

/* A node that ends no pattern settles the same matches as its parent. It then follows failure
 * links until its own byte leads somewhere, and adds the matches that each link settles. */
static void link_node(pattern_trie *self, const pattern_node *parent, pattern_node *child,
                      uint32_t *stack, build_progress *progress)
{
    child->settled = parent->settled;
    uint32_t at = parent->failure_link;
    for (; at != ROOT && trie_child(self, at, child->byte) == ROOT &&
           build_continues(progress, BUILD_SLOW_STEP);
         at = self->nodes[at].failure_link) {
        const uint32_t base = parent->depth - self->nodes[at].depth;
        for (uint32_t i = list_settled(self, at, stack); i > 0; i--) {
            const settled_match found = self->matches[stack[i - 1]];
            child->settled = add_match(self, (settled_match){child->settled, base + found.offset,
                                                             found.length, found.rule});
        }
    }
    child->failure_link = trie_child(self, at, child->byte);
}

/* Links the nodes breadth first, because a node needs the links of shallower ones. */
static void link_nodes(pattern_trie *self, uint32_t *queue, uint32_t *stack,
                       build_progress *progress)
{
    uint32_t queued = 0;
    queue[queued++] = ROOT;
    for (uint32_t next = 0; next < queued && !progress->is_cancelled; next++) {
        const pattern_node *const parent = &self->nodes[queue[next]];
        for (uint32_t at = parent->first_child;
             at != ROOT && build_continues(progress, BUILD_SLOW_STEP);
             at = self->nodes[at].next_sibling) {
            queue[queued++] = at;
            if (parent->depth > 0 && self->nodes[at].settled == NO_MATCH)
                link_node(self, parent, &self->nodes[at], stack, progress);
        }
    }
}

void trie_destroy(void *tables)
{
    pattern_trie *const self = tables;
    free(self->nodes);
    free(self->matches);
    free(self->next_rules);
    free(self);
}

void *trie_build(const void *prepared, build_progress *progress)
{
    const fwy_replace_table *const table = prepared;
    const fwy_replace_rule *const rules = fwy_replace_rules(table);
    size_t total = 1;
    for (uint32_t i = 0; i < table->rule_count; i++)
        total += rules[i].pattern_length;

    pattern_trie *const self = calloc(1, sizeof *self);
    if (!self)
        return NULL;
    self->longest_pattern = table->longest_pattern;
    self->node_count = 1;
    self->nodes = calloc(total, sizeof *self->nodes);
    /* The matches settled along one pattern do not overlap, so there are no more than its bytes. */
    self->matches = calloc(total + table->rule_count, sizeof *self->matches);
    self->next_rules = calloc(table->rule_count + 1, sizeof *self->next_rules);
    uint32_t *const queue = calloc(total + table->longest_pattern, sizeof *queue);
    if (!self->nodes || !self->matches || !self->next_rules || !queue) {
        free(queue);
        trie_destroy(self);
        return NULL;
    }
    for (uint32_t i = table->rule_count; i-- > 0 && !progress->is_cancelled;)
        insert(self, fwy_replace_string(table, rules[i].pattern_offset), rules[i].pattern_length, i,
               progress);
    link_nodes(self, queue, queue + total, progress);
    free(queue);
    if (!progress->is_cancelled)
        return self;
    trie_destroy(self);
    return NULL;
}

const pattern_trie *trie_derive(cpu_backend *backend, rewriter *out, const cpu_derivation *how)
{
    fwy_job_status failure = FWY_JOB_OK;
    const pattern_trie *const self =
        cpu_derive(backend, out->job, FWY_REPLACE_IN_TABLE, how, &failure);
    out->is_cancelled = failure == FWY_JOB_CANCELLED;
    return self;
}

const pattern_trie *trie_of(cpu_backend *backend, rewriter *out)
{
    static const cpu_derivation derivation = {trie_build, trie_destroy};
    return trie_derive(backend, out, &derivation);
}

static uint64_t origin_of(const trie_text *text, uint64_t offset)
{
    return text->origins ? text->origins[offset] : offset;
}

static void walk(const pattern_trie *self, const trie_text *text, rewriter *out, uint32_t *stack)
{
    uint32_t at = ROOT;
    for (uint64_t offset = text->first; offset < text->length || at != ROOT;) {
        const uint32_t child =
            offset < text->length ? trie_child(self, at, text->data[offset]) : ROOT;
        if (child != ROOT || at == ROOT) {
            at = child;
            if (!rewriter_continues(out, origin_of(text, ++offset)))
                return;
            continue;
        }
        const uint64_t base = offset - self->nodes[at].depth;
        for (uint32_t i = list_settled(self, at, stack); i > 0; i--) {
            const settled_match *const found = &self->matches[stack[i - 1]];
            const uint64_t begin = origin_of(text, base + found->offset);
            const uint64_t end = origin_of(text, base + found->offset + found->length);
            if (begin >= text->stop || !rewriter_match(out, begin, end - begin, found->rule))
                return;
        }
        at = self->nodes[at].failure_link;
    }
}

bool trie_search(const pattern_trie *self, const trie_text *text, rewriter *out)
{
    uint32_t *const stack = malloc(self->longest_pattern * sizeof *stack);
    if (!stack)
        return false;
    walk(self, text, out, stack);
    free(stack);
    return true;
}

bool search_trie(cpu_backend *backend, rewriter *out)
{
    const pattern_trie *const self = trie_of(backend, out);
    const trie_text text = {out->text, out->params->first, out->length, .stop = out->params->stop};
    return self && trie_search(self, &text, out);
}
