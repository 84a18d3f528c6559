#include "cpu/tokenize/plain_words.h"

#include "support/splitters.h"

/* A splitter that has more states within a word is not studied further. */
#define MOST_ROWS 16

static const struct script {
    u32 first;
    u32 last;
    u8 first_lead; /* in UTF-8 */
    u8 last_lead;
} scripts[SCRIPT_COUNT] = {
    {'a', 'z', 'a', 'z'}, {0x430, 0x44f, 0xd0, 0xd1}, {0x4e00, 0x9f7f, 0xe4, 0xe9}};

typedef struct column_set {
    bool has[COLUMNS];
} column_set;

static const u16 *row_of(const split_tables *tables, u32 row)
{
    return tables->transitions + (size_t)row * COLUMNS;
}

static bool never_matches(const u16 *openings, u32 first, const column_set *rest)
{
    for (u32 column = 0; column < COLUMNS; column++)
        if ((column == first || rest->has[column]) && openings[column] != 0)
            return false;
    return true;
}

/* Whether every state that the rest of a word leads to from `row` would match at its end. */
static bool always_matches(const split_tables *tables, u32 row, const column_set *rest)
{
    u32 rows[MOST_ROWS] = {row};
    u32 count = 1;
    for (u32 i = 0; i < count; i++) {
        for (u32 column = 0; column < COLUMNS; column++) {
            if (!rest->has[column])
                continue;
            const u32 next = row_of(tables, rows[i])[column] / 2;
            u32 known = 0;
            while (known < count && rows[known] != next)
                known++;
            if (next == 0 || !(row_of(tables, next)[COLUMN_END] & 1) || known == MOST_ROWS)
                return false;
            rows[known] = next;
            count += known == count;
        }
    }
    return true;
}

static bool stays_whole(const split_tables *tables, u32 first, const column_set *rest)
{
    for (u32 i = 0; i < tables->splitter_count; i++) {
        const fwy_splitter rule = tables->splitters[i];
        const u16 *const openings = row_of(tables, rule.first_row);
        const u32 row = openings[first] / 2;
        const bool is_gap = never_matches(openings, first, rest);
        const u32 drops = is_gap ? SPLITTER_DROPS_GAPS : SPLITTER_DROPS_MATCHES;
        if (rule.flags & (SPLITTER_READS_BYTES | drops) ||
            !(is_gap || (row != 0 && always_matches(tables, row, rest))))
            return false;
    }
    return true;
}

static void allow_own_starts(plain_words *self, u32 script)
{
    for (u32 byte = scripts[script].first_lead; byte <= scripts[script].last_lead; byte++)
        self->scripts[byte] |= ONLY(script);
}

static void study_splitters(plain_words *self, const split_tables *tables, u32 script)
{
    column_set rest = {0};
    for (u32 code = scripts[script].first; code <= scripts[script].last; code++)
        rest.has[split_column(tables, code)] = true;
    bool all_start = true;
    for (u32 column = 0; column < COLUMNS; column++) {
        if (column <= INT8_MAX && stays_whole(tables, column, &rest))
            self->scripts[column] |= ONLY(script);
        all_start &= !rest.has[column] || stays_whole(tables, column, &rest);
    }
    if (all_start)
        allow_own_starts(self, script);
}

/* In the rules of split.h, a word may start with a space or a letter. In all but the oldest, it may
 * also start with a symbol that makes no contraction. */
static void study_built_in_rules(plain_words *self, u32 split, u32 script)
{
    for (u32 byte = ' '; byte <= '~'; byte++) {
        const u32 small = byte | ('a' - 'A');
        const bool is_prefix = split != SPLIT_R50K && byte != '\'' && (byte < '0' || byte > '9');
        if (byte == ' ' || (small >= 'a' && small <= 'z') || is_prefix)
            self->scripts[byte] |= ONLY(script);
    }
    allow_own_starts(self, script);
}

void plain_words_build(plain_words *self, const fwy_vocab_header *vocab)
{
    *self = (plain_words){0};
    for (u32 script = 0; script < SCRIPT_COUNT; script++) {
        if (vocab->variant == FWY_TOKENIZE_BPE) {
            study_built_in_rules(self, vocab->split, script);
        } else if (vocab->variant == FWY_TOKENIZE_SPLIT_BPE) {
            const split_tables tables = split_tables_of((const fwy_split_header *)vocab);
            study_splitters(self, &tables, script);
        }
    }
}
