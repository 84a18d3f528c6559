/*
 * replace: exchange literal byte strings for others.
 *
 *   params    fwy_replace_params
 *   input 0   the text
 *   input 1   a fwy_replace_table, in prepared memory that may hold other tables at other offsets
 *   output 0  the rewritten text; empty under FWY_REPLACE_COUNT_ONLY
 *   output 1  only if output_count is 2: a uint64_t for each rule, all to be written, which is
 *             how often it matched in this job
 *   state     none comes in; the result's describes the matches
 *
 * ---- LITERAL and SET: one pass ----
 *
 * A rule occurs at an offset if its whole pattern lies there in input 0; bytes are opaque. Start at
 * offset 0. If the offset is at least `first` and any rule occurs there, the longest of them (the
 * earliest in the table, among equal patterns) is a match: write its replacement and move past its
 * pattern. Otherwise copy one byte and move on by one. End at the first offset reached that is
 * `stop` or more. Replacements are never searched.
 *
 * The host leaves enough input after `stop` to decide every offset before it, so is_last tells a
 * backend nothing. No input is bad, and time should be linear in the input whatever the rules.
 *
 * ---- Where a job may stop ----
 *
 * `consumed` is the offset at which the job ended, and the outputs and state describe exactly the
 * steps up to there. A backend may end after any step, and must before output 0 overflows. It takes
 * at least one: output 0 always has room for that.
 *
 * ---- SEQUENCE: a short cut for long lists ----
 *
 * The result is that of a LITERAL pass for each rule in turn, each over the output of the one
 * before. A byte that is in no pattern is a barrier: no rule can touch it or reach across it, so
 * the stretches between barriers are independent. `first` is 0, `stop` is the length of input 0,
 * and no match can reach past that. A backend may end after any barrier, and, for a stretch that is
 * too long or grows too much for it, even at offset 0. The host does such a stretch, or everything
 * if no backend offers this variant, by passes. FWY_REPLACE_STATE_LAST is 0. The known-answer test
 * has stretches of a few bytes, which a backend must take.
 *
 * ---- CHARACTERS: whole words, any case, starts of lines ----
 *
 * One pass, as for SET, with a table of one rule or more and another meaning of "occurs". The
 * params are a fwy_replace_character_params, and the table has a fwy_replace_matching.
 *
 * Input 0 begins with `context` bytes that are only looked at. Every offset, `consumed` included,
 * counts from the byte after them. The ends of input 0 are taken for the ends of the text: the host
 * gives FWY_REPLACE_CONTEXT bytes on each side of any possible match, wherever the text has them.
 *
 * The text and the patterns are read as UTF-8. Each byte that is not part of a well-formed sequence
 * is a character of its own, which equals only itself and is not a word character. A rule occurs at
 * an offset if a character starts there and the characters from there on are its pattern's, and:
 *
 *   IGNORE_CASE  the text's characters are folded first. The patterns are folded already. Folding
 *                may shorten a character, so a match may be longer than its pattern; the table's
 *                longest_pattern is the most bytes that a match can take.
 *   WORD         neither the character before the match nor the one after is a word character.
 *   LINE_START   the match begins the text, or follows a line feed or a byte-order mark (U+FEFF).
 *
 * A job may begin and end within a character.
 */
#ifndef FALLWAY_PLUGIN_REPLACE_H
#define FALLWAY_PLUGIN_REPLACE_H

#include <fallway/plugin.h>

typedef enum fwy_replace_variant {
    FWY_REPLACE_LITERAL = 0, /* the table has one rule */
    FWY_REPLACE_SET = 1,     /* it has several */
    FWY_REPLACE_SEQUENCE = 2,
    FWY_REPLACE_CHARACTERS = 3
} fwy_replace_variant;

enum {
    FWY_REPLACE_IN_TEXT = 0,
    FWY_REPLACE_IN_TABLE = 1,
    FWY_REPLACE_OUT_TEXT = 0,
    FWY_REPLACE_OUT_COUNTS = 1
};

enum {
    /* Find the matches and write no text: produced[0] is 0. */
    FWY_REPLACE_COUNT_ONLY = 1 << 0
};

typedef struct fwy_replace_params {
    uint64_t first; /* at most `stop` */
    uint64_t stop;  /* from 1 to the length of input 0 */
    uint64_t flags;
} fwy_replace_params;

/* Enough for one character. */
#define FWY_REPLACE_CONTEXT 4

typedef struct fwy_replace_character_params {
    fwy_replace_params pass;
    uint64_t context; /* at most FWY_REPLACE_CONTEXT */
} fwy_replace_character_params;

/* The words of fwy_job_result.state. */
enum {
    FWY_REPLACE_STATE_MATCHES = 0, /* how many there were */
    FWY_REPLACE_STATE_LAST = 1 /* the offset in input 0 at which the last began; 0 if none did */
};

/* No table exceeds these, though a match under IGNORE_CASE may be three times its pattern. */
#define FWY_REPLACE_MAX_RULES (UINT32_C(1) << 22)
#define FWY_REPLACE_MAX_PATTERN (UINT32_C(1) << 20)
#define FWY_REPLACE_MAX_REPLACEMENT (UINT32_C(1) << 26)
#define FWY_REPLACE_MAX_ALL_PATTERNS (UINT32_C(60) << 20)
#define FWY_REPLACE_MAX_ALL_REPLACEMENTS (UINT32_C(1) << 30)

/* This many bytes of the table follow its last string, so strings can be read in whole vectors. */
#define FWY_REPLACE_PADDING 32

/* Offsets are in bytes from the start of the table. */
typedef struct fwy_replace_rule {
    uint32_t pattern_offset;
    uint32_t pattern_length; /* at least 1 */
    uint32_t replacement_offset;
    uint32_t replacement_length;
} fwy_replace_rule;

/* Followed by rule_count fwy_replace_rule, then for CHARACTERS a fwy_replace_matching with its
 * lists, then the rules' strings, then the padding. */
typedef struct fwy_replace_table {
    uint32_t rule_count; /* at least 1 */
    uint32_t longest_pattern;
    uint32_t longest_replacement;
    uint32_t growth; /* at least 1; no replacement is more than this many times its pattern */
} fwy_replace_table;

static inline const fwy_replace_rule *fwy_replace_rules(const fwy_replace_table *table)
{
    return (const fwy_replace_rule *)(table + 1);
}

static inline const uint8_t *fwy_replace_string(const fwy_replace_table *table, uint32_t offset)
{
    return (const uint8_t *)table + offset;
}

enum {
    FWY_REPLACE_WORD = 1 << 0,
    FWY_REPLACE_IGNORE_CASE = 1 << 1,
    FWY_REPLACE_LINE_START = 1 << 2
};

/* Code points, both included. */
typedef struct fwy_replace_range {
    uint32_t first;
    uint32_t last;
} fwy_replace_range;

/* `to` folds to itself, is no longer in UTF-8 than `from`, and is a word character if and only if
 * `from` is. */
typedef struct fwy_replace_fold {
    uint32_t from;
    uint32_t to;
} fwy_replace_fold;

/* All that a backend needs to know of Unicode. It is followed by the ranges of word characters, and
 * then the folds. Both lists are in ascending order and start beyond ASCII, where IGNORE_CASE folds
 * just A-Z to a-z. Without WORD there are no word characters, and without IGNORE_CASE no folds. */
typedef struct fwy_replace_matching {
    uint32_t flags; /* at least one of the three above */
    uint32_t word_range_count;
    uint32_t fold_count;
    uint32_t ascii_words[4]; /* bit c % 32 of element c / 32; never NUL */
} fwy_replace_matching;

static inline const fwy_replace_matching *fwy_replace_matching_of(const fwy_replace_table *table)
{
    return (const fwy_replace_matching *)(fwy_replace_rules(table) + table->rule_count);
}

static inline const fwy_replace_range *fwy_replace_word_ranges(const fwy_replace_matching *matching)
{
    return (const fwy_replace_range *)(matching + 1);
}

static inline const fwy_replace_fold *fwy_replace_folds(const fwy_replace_matching *matching)
{
    return (const fwy_replace_fold *)(fwy_replace_word_ranges(matching) +
                                      matching->word_range_count);
}

#endif
