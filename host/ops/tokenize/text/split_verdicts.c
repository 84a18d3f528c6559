/*
 * Finds from the automata where a text can be cut.
 *
 * No match passes between two characters if each state that the first can lead to stops at the
 * second. If it also says the same of a match there as it would at the end of the text, then
 * cutting the text changes no match. It may still divide a gap, or matches that were to be joined.
 * In that case the next splitter decides.
 */
#include "ops/tokenize/text/split_rules.h"

typedef struct column_facts {
    bool always_matches; /* a match starts at it, if none covers it already */
    bool never_matches;  /* no match has it */
    bool is_crossed_to[FWY_COLUMNS];
} column_facts;

static const uint16_t *row_at(const split_rules *self, uint32_t row)
{
    return (const uint16_t *)self->transitions.data + (size_t)row * FWY_COLUMNS;
}

static column_facts study(const split_rules *self, uint32_t splitter, uint32_t column)
{
    const uint32_t first_row = self->splitters[splitter].first_row;
    column_facts facts = {.never_matches = true};
    for (uint32_t row = first_row; row < self->row_ends[splitter]; row++) {
        const uint16_t *const next = row_at(self, row_at(self, row)[column] / 2);
        if (next == row_at(self, 0))
            continue;
        facts.never_matches = false;
        for (uint32_t after = 0; after < self->column_count; after++)
            facts.is_crossed_to[after] |= next[after] != next[FWY_COLUMN_END];
    }

    const uint16_t *const second = row_at(self, row_at(self, first_row)[column] / 2);
    facts.always_matches = second[FWY_COLUMN_END] & 1;
    for (uint32_t after = 0; after < self->column_count; after++)
        facts.always_matches &= second[after] & 1;
    return facts;
}

static bool ends_pieces(uint32_t flags, const column_facts *before, const column_facts *after)
{
    if (flags & FWY_SPLITTER_JOINS_MATCHES)
        return (before->always_matches && after->never_matches) ||
               (before->never_matches && after->always_matches);
    if (flags & FWY_SPLITTER_JOINS_GAP_BEFORE)
        return before->always_matches;
    if (flags & FWY_SPLITTER_JOINS_GAP_AFTER)
        return after->always_matches;
    return flags & FWY_SPLITTER_DROPS_GAPS || before->always_matches || after->always_matches;
}

static void judge_splitter(const split_rules *self, uint32_t splitter,
                           uint8_t verdicts[][FWY_COLUMNS])
{
    const uint32_t flags = self->splitters[splitter].flags;
    /* The column of a character says nothing of its bytes, unless it is ASCII. */
    const uint32_t known = flags & FWY_SPLITTER_READS_BYTES ? ASCII_CHARS : self->column_count;
    column_facts facts[FWY_COLUMNS];
    for (uint32_t column = 0; column < known; column++)
        facts[column] = study(self, splitter, column);
    for (uint32_t a = 0; a < self->column_count; a++) {
        for (uint32_t b = 0; b < self->column_count; b++) {
            if (verdicts[a][b] != SPLIT_HARMLESS)
                continue;
            if (a >= known || b >= known || facts[a].is_crossed_to[b])
                verdicts[a][b] = SPLIT_UNSURE;
            else if (ends_pieces(flags, &facts[a], &facts[b]))
                verdicts[a][b] = SPLIT_ALWAYS;
        }
    }
}

static void begin_verdicts(const split_rules *self, uint8_t verdicts[][FWY_COLUMNS])
{
    for (uint32_t a = 0; a < FWY_COLUMNS; a++)
        for (uint32_t b = 0; b < FWY_COLUMNS; b++)
            verdicts[a][b] =
                a < self->column_count && b < self->column_count ? SPLIT_HARMLESS : SPLIT_UNSURE;
}

void split_rules_judge(const split_rules *self, uint8_t verdicts[][FWY_COLUMNS])
{
    begin_verdicts(self, verdicts);
    for (uint32_t splitter = 0; splitter < self->count; splitter++)
        judge_splitter(self, splitter, verdicts);
}

/* ---- Before a space, with one more character in view ------------------------------------------
 */

/* Sets is_crossed[b] unless each match that has read `a` ends as it would at the end of the text,
 * when a space and b follow. */
static void look_past_space(const split_rules *self, uint32_t splitter, uint32_t a,
                            bool *is_crossed)
{
    for (uint32_t row = self->splitters[splitter].first_row; row < self->row_ends[splitter];
         row++) {
        const uint16_t *const next = row_at(self, row_at(self, row)[a] / 2);
        const uint16_t *const last = row_at(self, next[' '] / 2);
        const bool differs = (next[' '] ^ next[FWY_COLUMN_END]) & 1;
        for (uint32_t b = 0; next != row_at(self, 0) && b < self->column_count; b++)
            is_crossed[b] |= differs || last[b] != 0;
    }
}

/* A splitter leaves the decision to the next only if it keeps the space and b in one gap. */
void split_rules_judge_spaces(const split_rules *self, uint8_t verdicts[][FWY_COLUMNS])
{
    begin_verdicts(self, verdicts);
    for (uint32_t splitter = 0; splitter < self->count; splitter++) {
        const uint32_t flags = self->splitters[splitter].flags;
        column_facts facts[FWY_COLUMNS] = {0};
        for (uint32_t column = 0; column < self->column_count; column++)
            facts[column] = study(self, splitter, column);
        for (uint32_t a = 0; a < self->column_count; a++) {
            bool is_crossed[FWY_COLUMNS] = {0};
            look_past_space(self, splitter, a, is_crossed);
            for (uint32_t b = 0; b < self->column_count; b++) {
                if (verdicts[a][b] != SPLIT_HARMLESS)
                    continue;
                const bool is_clear = !is_crossed[b] && !(flags & FWY_SPLITTER_READS_BYTES);
                if (is_clear && ends_pieces(flags, &facts[a], &facts[' ']))
                    verdicts[a][b] = SPLIT_ALWAYS;
                else if (!is_clear || !facts[' '].never_matches || !facts[b].never_matches)
                    verdicts[a][b] = SPLIT_UNSURE;
            }
        }
    }
}
