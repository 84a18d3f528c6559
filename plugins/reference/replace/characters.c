/* Whole words, any case and starts of lines: the text is spelt out as support/spelling.h describes,
 * a window at a time, and searched with a trie of the patterns' spellings. */
#include "reference/replace/trie.h"
#include "support/spelling.h"
#include "support/util.h"

#define SHORTEST_WINDOW (64 * KIB)

/* A table with only the patterns, spelt. NULL if memory runs out or the job is cancelled. */
static fwy_replace_table *spell_patterns(const fwy_replace_table *table, build_progress *progress)
{
    const fwy_replace_rule *const rules = fwy_replace_rules(table);
    uint32_t end = sizeof *table + table->rule_count * sizeof *rules;
    size_t room = end;
    for (uint32_t i = 0; i < table->rule_count; i++)
        room += SPELLING_GROWTH * rules[i].pattern_length;
    fwy_replace_table *const spelt = malloc(room);
    if (!spelt)
        return NULL;
    *spelt = (fwy_replace_table){.rule_count = table->rule_count};
    fwy_replace_rule *const spelt_rules = (fwy_replace_rule *)(spelt + 1);
    for (uint32_t i = 0; i < table->rule_count; i++) {
        if (!build_continues(progress, rules[i].pattern_length)) {
            free(spelt);
            return NULL;
        }
        const uint32_t length = spell(fwy_replace_matching_of(table),
                                      fwy_replace_string(table, rules[i].pattern_offset),
                                      rules[i].pattern_length, (uint8_t *)spelt + end);
        spelt_rules[i] = (fwy_replace_rule){.pattern_offset = end, .pattern_length = length};
        spelt->longest_pattern = max_u64(spelt->longest_pattern, length);
        end += length;
    }
    return spelt;
}

static void *build_trie_of_spellings(const void *prepared, build_progress *progress)
{
    fwy_replace_table *const spelt = spell_patterns(prepared, progress);
    void *const trie = spelt ? trie_build(spelt, progress) : NULL;
    free(spelt);
    return trie;
}

/* Spells the characters that start from offset `begin` and before `end`. Returns the size. */
static uint64_t spell_window(const rewriter *out, uint64_t begin, uint64_t end, uint8_t *spelt,
                             uint64_t *origins)
{
    const uint64_t before = min_u64(out->context + begin, FWY_REPLACE_CONTEXT);
    speller next = {fwy_replace_matching_of(out->table), out->text + begin - before,
                    out->length - begin + before};
    while (next.at < before)
        speller_next(&next, spelt);
    uint64_t size = 0;
    while (begin + next.at - before < end) {
        const uint64_t origin = begin + next.at - before;
        for (size_t left = speller_next(&next, spelt + size); left > 0; left--)
            origins[size++] = origin;
    }
    origins[size] = begin + next.at - before;
    return size;
}

bool search_characters(cpu_backend *backend, rewriter *out)
{
    static const cpu_derivation derivation = {build_trie_of_spellings, trie_destroy};
    const pattern_trie *const trie = trie_derive(backend, out, &derivation);
    const uint64_t longest = out->table->longest_pattern;
    const uint64_t window = max_u64(SHORTEST_WINDOW, longest);
    const uint64_t room =
        SPELLING_GROWTH * min_u64(window + longest, out->length) + LONGEST_SPELT_CHARACTER;
    uint8_t *const spelt = malloc(room);
    uint64_t *const origins = malloc(room * sizeof *origins);
    bool has_memory = trie && spelt && origins;
    for (uint64_t at = out->params->first;
         has_memory && at < out->params->stop && !out->has_ended;) {
        const uint64_t stop = min_u64(at + window, out->params->stop);
        const uint64_t end = min_u64(stop + longest - 1, out->length);
        const trie_text text = {spelt, 0, spell_window(out, at, end, spelt, origins), origins,
                                stop};
        has_memory = trie_search(trie, &text, out);
        at = max_u64(stop, out->result->consumed);
    }
    free(spelt);
    free(origins);
    return has_memory;
}
