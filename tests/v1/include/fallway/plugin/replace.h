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
 */
#ifndef FALLWAY_PLUGIN_REPLACE_H
#define FALLWAY_PLUGIN_REPLACE_H

#include <fallway/plugin.h>

typedef enum fwy_replace_variant {
    FWY_REPLACE_LITERAL = 0, /* the table has one rule */
    FWY_REPLACE_SET = 1,     /* it has several */
    FWY_REPLACE_SEQUENCE = 2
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

/* The words of fwy_job_result.state. */
enum {
    FWY_REPLACE_STATE_MATCHES = 0, /* how many there were */
    FWY_REPLACE_STATE_LAST = 1 /* the offset in input 0 at which the last began; 0 if none did */
};

/* No table exceeds these. */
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

/* Followed by rule_count fwy_replace_rule, then their strings, then the padding. */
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

#endif
