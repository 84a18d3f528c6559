/*
 * Makes an automaton from each pattern.
 *
 * Characters that no set tells apart share a column. A state is the list of steps at which a
 * backtracking matcher could stand, best first. A state is followed through forks only once the
 * next character is known, which settles each look ahead and is why a match shows one character
 * late. A match discards the steps after it in the list, since they would never have been tried.
 */
#include "ops/tokenize/text/split_rules.h"

#include <stdlib.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/error.h"
#include "support/util.h"

#define MAX_ROWS 2048

/* Printable Latin-1 characters stand for their own bytes. The other bytes, in order, are spelt from
 * U+0100 on. */
static const struct {
    uint32_t first;
    uint32_t last;
    uint32_t first_byte;
} spellings[] = {{0x21, 0x7e, 0x21},   {0xa1, 0xac, 0xa1},   {0xae, 0xff, 0xae},
                 {0x100, 0x120, 0x00}, {0x121, 0x142, 0x7f}, {0x143, 0x143, 0xad}};

uint32_t byte_level_char(uint8_t byte)
{
    size_t i = 0;
    while (byte - spellings[i].first_byte > spellings[i].last - spellings[i].first)
        i++;
    return spellings[i].first + (byte - spellings[i].first_byte);
}

int byte_level_byte(uint32_t code)
{
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        if (code >= spellings[i].first && code <= spellings[i].last)
            return (int)(spellings[i].first_byte + (code - spellings[i].first));
    return -1;
}

fwy_status split_rules_add(split_rules *self, const char *pattern, size_t size,
                           pattern_syntax syntax, uint32_t flags)
{
    if (self->count == FWY_VOCAB_MAX_SPLITTERS)
        return fail(FWY_BAD_INPUT, "splitting more than %d times is not supported",
                    FWY_VOCAB_MAX_SPLITTERS);
    self->syntaxes[self->count] = syntax;
    self->splitters[self->count].flags = flags;
    return bytes_append(&self->sources[self->count++], pattern, size);
}

/* ---- Columns -------------------------------------------------------------------------------- */

/* A bit for each set that has a character. */
typedef struct membership {
    uint64_t words[PATTERN_MAX_SETS / 64];
} membership;

typedef struct automaton_builder {
    split_rules *rules;
    const char_set *sets;
    size_t set_count;
    const pattern_step *steps;

    membership columns[FWY_COLUMNS];

    /* The list of each row, end to end, and then the one being made. */
    bytes lists; /* uint16_t */
    size_t list_starts[MAX_ROWS + 1];
    uint64_t list_hashes[MAX_ROWS];
    uint32_t row_count;

    uint32_t visit;
    uint32_t visits[PATTERN_MAX_STEPS];
    uint16_t stack[2 * PATTERN_MAX_STEPS + 1];
} automaton_builder;

static membership membership_of(const automaton_builder *self, uint32_t code)
{
    if (self->rules->swaps_metaspace && (code == ' ' || code == METASPACE_CODE))
        code ^= ' ' ^ METASPACE_CODE;
    membership result = {0};
    for (size_t i = 0; i < self->set_count; i++)
        result.words[i / 64] |= (uint64_t)char_set_has(&self->sets[i], code) << i % 64;
    return result;
}

static fwy_status find_column(automaton_builder *self, uint32_t code, uint32_t *column)
{
    const membership wanted = membership_of(self, code);
    uint32_t *const count = &self->rules->column_count;
    *column = code < ASCII_CHARS ? code : ASCII_CHARS;
    while (*column < *count && memcmp(&self->columns[*column], &wanted, sizeof wanted) != 0)
        ++*column;
    if (*column == FWY_COLUMN_END)
        return fail(FWY_BAD_INPUT,
                    "patterns that tell over %d kinds of characters beyond ASCII "
                    "apart are not supported",
                    FWY_COLUMN_END - ASCII_CHARS);
    if (*column == *count)
        self->columns[(*count)++] = wanted;
    return FWY_OK;
}

/* Whether no set tells apart the `count` characters from `first` on. Both are multiples of 64. */
static bool is_uniform(const automaton_builder *self, uint32_t first, uint32_t count)
{
    for (size_t i = 0; i < self->set_count; i++)
        for (uint32_t code = first; code < first + count; code += 64)
            if (self->sets[i].words[code / 64] != -(uint64_t)char_set_has(&self->sets[i], first))
                return false;
    return first >= ASCII_CHARS && METASPACE_CODE - first >= count;
}

static fwy_status fill_page(automaton_builder *self, uint32_t first, uint32_t *page)
{
    for (uint32_t start = 0; start < FWY_CHAR_PAGE; start += 64) {
        const bool is_alike = is_uniform(self, first + start, 64);
        for (uint32_t i = start; i < start + 64; i++) {
            if (is_alike && i > start)
                page[i] = page[start];
            else
                TRY(find_column(self, first + i, &page[i]));
        }
    }
    return FWY_OK;
}

/* A page whose characters all have one column is stored once, and shared. */
static fwy_status assign_columns(automaton_builder *self)
{
    split_rules *const rules = self->rules;
    uint16_t shared_pages[FWY_COLUMNS] = {0};
    for (uint32_t first = 0; first < CODE_POINTS; first += FWY_CHAR_PAGE) {
        uint32_t page[FWY_CHAR_PAGE];
        uint16_t unshared = 0;
        uint16_t *number = &unshared;
        if (is_uniform(self, first, FWY_CHAR_PAGE)) {
            TRY(find_column(self, first, page));
            number = &shared_pages[page[0]];
        }
        if (*number == 0) {
            *number = (uint16_t)(rules->chars.size / sizeof page);
            TRY(fill_page(self, first, page));
            TRY(bytes_append(&rules->chars, page, sizeof page));
        }
        TRY(bytes_append(&rules->char_pages, number, sizeof *number));
    }
    return FWY_OK;
}

/* ---- Rows ----------------------------------------------------------------------------------- */

/* Finds or adds the row for the list that was being made. The empty list is row 0. */
static fwy_status close_list(automaton_builder *self, uint32_t *row)
{
    const size_t start = self->list_starts[self->row_count];
    const size_t size = self->lists.size - start;
    const uint8_t *const list = self->lists.data + start;
    const uint64_t hash = XXH3_64bits(list, size);
    for (*row = 0; *row < self->row_count; ++*row) {
        const size_t *const known = &self->list_starts[*row];
        if (self->list_hashes[*row] == hash && known[1] - known[0] == size &&
            memcmp(self->lists.data + known[0], list, size) == 0) {
            self->lists.size = start;
            return FWY_OK;
        }
    }
    if (*row == MAX_ROWS)
        return fail(FWY_BAD_INPUT, "patterns that need over %d states are not supported", MAX_ROWS);
    self->list_hashes[self->row_count++] = hash;
    self->list_starts[self->row_count] = self->lists.size;
    return FWY_OK;
}

/* Lists where the matcher gets to from one step by reading a character. Returns whether it reaches
 * a match without reading it. */
static bool follow(automaton_builder *self, uint16_t first, const membership *next)
{
    size_t depth = 0;
    for (self->stack[depth++] = first; depth > 0;) {
        const uint16_t at = self->stack[--depth];
        const pattern_step step = self->steps[at];
        if (self->visits[at] == self->visit)
            continue;
        self->visits[at] = self->visit;
        if (step.action == PATTERN_MATCH)
            return true;
        if (step.action == PATTERN_FORK) {
            self->stack[depth++] = (uint16_t)(at + step.second);
            self->stack[depth++] = (uint16_t)(at + step.first);
            continue;
        }
        const bool is_in_set = next->words[step.first / 64] >> step.first % 64 & 1;
        if (step.action == PATTERN_TAKE && is_in_set) {
            store_u16(self->lists.data + self->lists.size, at + 1);
            self->lists.size += sizeof at;
        } else if (step.action != PATTERN_TAKE && is_in_set == (step.action == PATTERN_BEFORE)) {
            self->stack[depth++] = at + 1;
        }
    }
    return false;
}

static fwy_status add_transition(automaton_builder *self, uint32_t row, const membership *next,
                                 bool *matches)
{
    TRY(bytes_reserve(&self->lists, PATTERN_MAX_STEPS * sizeof(uint16_t)));
    self->visit++;
    *matches = false;
    for (size_t at = self->list_starts[row]; at < self->list_starts[row + 1] && !*matches;
         at += sizeof(uint16_t))
        *matches = follow(self, load_u16(self->lists.data + at), next);
    uint32_t next_row;
    TRY(close_list(self, &next_row));
    const uint16_t entry = (uint16_t)(2 * next_row + *matches);
    return bytes_append(&self->rules->transitions, &entry, sizeof entry);
}

static fwy_status add_automaton(automaton_builder *self, fwy_splitter *splitter)
{
    membership columns[FWY_COLUMNS];
    memcpy(columns, self->columns, sizeof columns);
    for (uint32_t byte = 0; byte < FWY_COLUMN_END && splitter->flags & FWY_SPLITTER_READS_BYTES;
         byte++)
        columns[byte] = membership_of(self, byte_level_char((uint8_t)byte));
    TRY(bytes_append(&self->lists, &(uint16_t){(uint16_t)splitter->first_row}, sizeof(uint16_t)));
    TRY(close_list(self, &splitter->first_row));
    for (uint32_t row = splitter->first_row; row < self->row_count; row++) {
        for (uint32_t column = 0; column < FWY_COLUMNS; column++) {
            bool matches;
            TRY(add_transition(self, row, &columns[column], &matches));
            if (matches && row == splitter->first_row)
                return fail(FWY_BAD_INPUT, "a pattern that can match no text is not supported");
        }
    }
    return FWY_OK;
}

static fwy_status build(automaton_builder *self)
{
    static const uint16_t stopped[FWY_COLUMNS];
    split_rules *const rules = self->rules;
    TRY(assign_columns(self));
    TRY(bytes_reserve(&self->lists, 1));
    TRY(close_list(self, &(uint32_t){0}));
    TRY(bytes_append(&rules->transitions, stopped, sizeof stopped));
    for (uint32_t i = 0; i < rules->count; i++) {
        TRY(add_automaton(self, &rules->splitters[i]));
        rules->row_ends[i] = self->row_count;
    }
    return FWY_OK;
}

/* Until its automaton is made, a splitter's first_row is its first step. */
static fwy_status parse(split_rules *self, pattern_list *patterns)
{
    for (uint32_t i = 0; i < self->count; i++) {
        const char *const text = (const char *)self->sources[i].data;
        const size_t size = self->sources[i].size;
        self->splitters[i].first_row = (uint32_t)(patterns->steps.size / sizeof(pattern_step));
        const fwy_status status = pattern_list_add(patterns, text, size, self->syntaxes[i]);
        if (status != FWY_OK)
            return fail_within(status, "the pattern \"%.*s\"", (int)min_u64(size, 400), text);
    }
    return FWY_OK;
}

fwy_status split_rules_compile(split_rules *self)
{
    SCOPED(pattern_list_free) pattern_list patterns = {0};
    TRY(parse(self, &patterns));
    automaton_builder *const builder = calloc(1, sizeof *builder);
    if (!builder)
        return fail_no_memory();
    self->column_count = 0;
    self->char_pages.size = self->chars.size = self->transitions.size = 0;
    builder->rules = self;
    builder->set_count = patterns.sets.size / sizeof(char_set);
    builder->sets = (const char_set *)patterns.sets.data;
    builder->steps = (const pattern_step *)patterns.steps.data;
    const fwy_status status = build(builder);
    bytes_free(&builder->lists);
    free(builder);
    return status;
}

void split_rules_free(split_rules *self)
{
    for (uint32_t i = 0; i < self->count; i++)
        bytes_free(&self->sources[i]);
    bytes_free(&self->char_pages);
    bytes_free(&self->chars);
    bytes_free(&self->transitions);
}
