/* A vocabulary's splitters: patterns at first, and then the tables of plugin/tokenize_split.h. */
#ifndef FALLWAY_OPS_TOKENIZE_TEXT_SPLIT_RULES_H
#define FALLWAY_OPS_TOKENIZE_TEXT_SPLIT_RULES_H

#include "ops/tokenize/text/pattern.h"
#include "support/splitters.h"

/* Zeroed, it has no splitters. */
typedef struct split_rules {
    bytes sources[FWY_VOCAB_MAX_SPLITTERS];
    pattern_syntax syntaxes[FWY_VOCAB_MAX_SPLITTERS];
    fwy_splitter splitters[FWY_VOCAB_MAX_SPLITTERS];
    uint32_t count;

    /* The patterns are for text in which METASPACE and the space have not yet changed places. */
    bool swaps_metaspace;

    uint32_t column_count;
    bytes char_pages;
    bytes chars;
    bytes transitions;
    uint32_t row_ends[FWY_VOCAB_MAX_SPLITTERS];
} split_rules;

/* `flags` are those of fwy_splitter. A pattern that reads bytes spells them as ByteLevel does. */
fwy_status split_rules_add(split_rules *self, const char *pattern, size_t size,
                           pattern_syntax syntax, uint32_t flags);

/* Parses the patterns and makes the tables. After a failure it may be called again. */
fwy_status split_rules_compile(split_rules *self);

void split_rules_free(split_rules *self);

static inline split_tables split_rules_tables(const split_rules *self)
{
    return (split_tables){(const uint16_t *)self->char_pages.data,
                          (const uint32_t *)self->chars.data,
                          (const uint16_t *)self->transitions.data, self->splitters, self->count};
}

/* What becomes of the place between two characters, whatever text lies round them. */
typedef enum split_verdict {
    SPLIT_UNSURE,
    SPLIT_ALWAYS,  /* pieces end there, and cutting the text there changes none */
    SPLIT_HARMLESS /* cutting the text there does no more than divide a piece */
} split_verdict;

/* split_verdicts.c: fills verdicts[a][b] for each two columns of characters. */
void split_rules_judge(const split_rules *self, uint8_t verdicts[][FWY_COLUMNS]);

/* The same for the place between a and a space, where b follows the space. */
void split_rules_judge_spaces(const split_rules *self, uint8_t verdicts[][FWY_COLUMNS]);

/* ByteLevel spells each byte as a printable character. The second returns -1 for one that spells
 * no byte. */
uint32_t byte_level_char(uint8_t byte);
int byte_level_byte(uint32_t code);

#endif
