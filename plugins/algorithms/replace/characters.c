#include "algorithms/replace/characters.h"

#include "support/spelling.h"
#include "support/util.h"

/* Most pages are one of these two, which are shared. */
enum {
    PAGE_OF_OTHERS,
    PAGE_OF_WORDS,
    SHARED_PAGES
};

/* The entry for a code, on a page that is its own. */
static uint32_t *own_entry(character_tables *self, uint32_t code)
{
    uint16_t *const page = &self->page_of[code >> PAGE_BITS];
    if (*page < SHARED_PAGES) {
        memcpy(self->entries + self->page_count * PAGE_CODES, self->entries + *page * PAGE_CODES,
               PAGE_CODES * sizeof *self->entries);
        *page = self->page_count++;
    }
    return &self->entries[*page * PAGE_CODES + code % PAGE_CODES];
}

static void add_word_range(character_tables *self, fwy_replace_range range)
{
    for (uint32_t code = range.first; code <= range.last;) {
        if (code % PAGE_CODES == 0 && code + PAGE_CODES - 1 <= range.last) {
            self->page_of[code >> PAGE_BITS] = PAGE_OF_WORDS;
            code += PAGE_CODES;
        } else {
            *own_entry(self, code++) |= ENTRY_IS_WORD;
        }
    }
}

static bool fill_entries(character_tables *self, const fwy_replace_matching *matching)
{
    const size_t most_pages = SHARED_PAGES + FIRST_WIDE_CODE / PAGE_CODES +
                              2 * matching->word_range_count + matching->fold_count;
    self->entries = malloc(most_pages * PAGE_CODES * sizeof *self->entries);
    if (!self->entries)
        return false;
    self->page_count = SHARED_PAGES;
    for (uint32_t i = 0; i < PAGE_CODES; i++) {
        self->entries[PAGE_OF_OTHERS * PAGE_CODES + i] = 0;
        self->entries[PAGE_OF_WORDS * PAGE_CODES + i] = ENTRY_IS_WORD;
    }
    for (uint32_t code = 0; code < FIRST_WIDE_CODE; code++) {
        const uint32_t folded = character_fold(matching, code);
        *own_entry(self, code) = (character_is_word(matching, code) ? ENTRY_IS_WORD : 0) |
                                 (folded != code ? ENTRY_FOLDING_TO(folded) : 0);
    }
    for (uint32_t i = 0; i < matching->word_range_count; i++)
        add_word_range(self, fwy_replace_word_ranges(matching)[i]);
    for (uint32_t i = 0; i < matching->fold_count; i++) {
        const fwy_replace_fold fold = fwy_replace_folds(matching)[i];
        *own_entry(self, fold.from) |= ENTRY_FOLDING_TO(fold.to);
    }
    return true;
}

static void mark_ends(const character_tables *self, const uint8_t *pattern, size_t length,
                      bool *may_end)
{
    for (size_t at = 0; at < length;) {
        const size_t start = at;
        const uint32_t entry = character_entry(self, character_read(pattern, length, &at));
        if (start > 0)
            may_end[start - 1] = !(entry & ENTRY_IS_WORD);
    }
    may_end[length - 1] = true;
}

static automaton *build_automaton(const character_tables *self, const fwy_replace_table *table,
                                  build_progress *progress)
{
    const fwy_replace_rule *const rules = fwy_replace_rules(table);
    size_t end = 1;
    for (uint32_t i = 0; i < table->rule_count; i++)
        end = max_u64(end, rules[i].pattern_offset + rules[i].pattern_length);
    bool *const may_end = calloc(end, sizeof *may_end);
    if (!may_end)
        return NULL;
    for (uint32_t i = 0;
         i < table->rule_count && build_continues(progress, rules[i].pattern_length); i++)
        mark_ends(self, fwy_replace_string(table, rules[i].pattern_offset), rules[i].pattern_length,
                  may_end + rules[i].pattern_offset);
    automaton *const built = automaton_build_marked(table, may_end, progress);
    free(may_end);
    return built;
}

character_tables *character_tables_build(const fwy_replace_matching *matching)
{
    character_tables *const self = calloc(1, sizeof *self);
    if (self && fill_entries(self, matching))
        return self;
    free(self);
    return NULL;
}

void character_tables_destroy(character_tables *self)
{
    if (self)
        free(self->entries);
    free(self);
}

void *character_automaton_build(const void *rules, build_progress *progress)
{
    character_tables *const tables = character_tables_build(fwy_replace_matching_of(rules));
    automaton *const built = tables ? build_automaton(tables, rules, progress) : NULL;
    character_tables_destroy(tables);
    return built;
}
