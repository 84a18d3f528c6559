/* Applies a sequential list to one stretch of text at a time. A stretch ends at a barrier, which
 * is a byte that occurs in no pattern, so no match can cross it. Each rule makes a pass over the
 * stretch in turn, and rules that do not occur in it are skipped. */
#include <stdlib.h>

#include "reference/replace/rewriter.h"
#include "reference/replace/trie.h"
#include "support/util.h"

#define LONGEST_STRETCH (32 * KIB)
#define MOST_MATCHES (32 * KIB)
/* One stretch may take this many steps in the trie, which keeps a job linear and quick to
 * cancel. */
#define MOST_TRIE_STEPS (4 * MIB)

typedef struct sequence_stretch {
    uint8_t *text;
    uint8_t *spare;
    size_t size;
    size_t trie_steps;
    size_t match_count;
    uint32_t matches[MOST_MATCHES]; /* The rule of each match. */
    uint8_t memory[2][LONGEST_STRETCH];
} sequence_stretch;

/* Returns the earliest rule from `first` on that occurs in the stretch, or NO_RULE. */
static uint32_t next_rule(const pattern_trie *patterns, sequence_stretch *self, uint32_t first)
{
    uint32_t best = NO_RULE;
    for (size_t begin = 0; begin < self->size && self->trie_steps <= MOST_TRIE_STEPS; begin++) {
        uint32_t at = ROOT;
        for (size_t i = begin; i < self->size; i++) {
            self->trie_steps++;
            at = trie_child(patterns, at, self->text[i]);
            if (at == ROOT)
                break;
            uint32_t rule = patterns->nodes[at].rule;
            for (; rule < first; self->trie_steps++)
                rule = patterns->next_rules[rule];
            best = min_u64(best, rule);
        }
    }
    return best;
}

static bool apply_rule(const fwy_replace_table *table, sequence_stretch *self, uint32_t index)
{
    const fwy_replace_rule *const rule = &fwy_replace_rules(table)[index];
    const uint8_t *const pattern = fwy_replace_string(table, rule->pattern_offset);
    const uint8_t *text = self->text;
    const uint8_t *const end = text + self->size;
    uint8_t *const rewritten = self->spare;
    uint8_t *cursor = rewritten;
    for (const uint8_t *found; (found = memmem(text, end - text, pattern, rule->pattern_length));
         text = found + rule->pattern_length) {
        self->size += (size_t)rule->replacement_length - rule->pattern_length;
        if (self->size > LONGEST_STRETCH || self->match_count == MOST_MATCHES)
            return false;
        self->matches[self->match_count++] = index;
        cursor = mempcpy(cursor, text, found - text);
        cursor = mempcpy(cursor, fwy_replace_string(table, rule->replacement_offset),
                         rule->replacement_length);
    }
    memcpy(cursor, text, end - text);
    self->spare = self->text;
    self->text = rewritten;
    return true;
}

/* Rewrites the next stretch and its barrier. Returns false if that passes a limit or the output
 * is full. */
static bool rewrite_stretch(const pattern_trie *patterns, sequence_stretch *self, rewriter *out)
{
    const uint8_t *const text = out->text + out->result->consumed;
    const size_t left = out->length - out->result->consumed;
    size_t size = 1;
    while (size < left && size <= LONGEST_STRETCH && patterns->is_in_pattern[text[size - 1]])
        size++;
    if (size > LONGEST_STRETCH)
        return false;
    self->text = memcpy(self->memory[0], text, size);
    self->spare = self->memory[1];
    self->size = size;
    self->trie_steps = self->match_count = 0;
    for (uint32_t rule = 0; (rule = next_rule(patterns, self, rule)) != NO_RULE; rule++)
        if (!apply_rule(out->table, self, rule))
            return false;
    if (self->trie_steps > MOST_TRIE_STEPS || !rewriter_put(out, self->text, self->size))
        return false;

    out->result->consumed += size;
    out->result->state[FWY_REPLACE_STATE_MATCHES] += self->match_count;
    for (size_t i = 0; out->counts && i < self->match_count; i++)
        out->counts[self->matches[i]]++;
    return true;
}

bool rewrite_stretches(cpu_backend *backend, rewriter *out)
{
    const pattern_trie *const patterns = trie_of(backend, out);
    sequence_stretch *const self = patterns ? malloc(sizeof *self) : NULL;
    if (!self)
        return false;
    while (out->result->consumed < out->length && !out->has_ended) {
        out->has_ended = !rewrite_stretch(patterns, self, out);
        if (out->has_ended)
            break;
        /* Steps in the trie count towards the next poll, as bytes of text do. */
        out->next_poll -= min_u64(out->next_poll, self->trie_steps);
        rewriter_continues(out, out->result->consumed);
    }
    free(self);
    return true;
}
