/* Replacing literal patterns. */
#ifndef FALLWAY_REPLACE_H
#define FALLWAY_REPLACE_H

#include <fallway/buffers.h>

#ifdef __cplusplus
extern "C" {
#endif

/*
 * A prepared list of literal rules. Bytes are opaque. Matches are taken from the left and never
 * overlap, and a rule does not search its own replacements: "aaa" to "X" turns "aaaaa" into "Xaa".
 *
 * Limits: 4,194,304 rules; 1 MiB for a pattern and 60 MiB for all of them; 64 MiB for a replacement
 * and 1 GiB for all of them.
 */
typedef struct fwy_rules fwy_rules;

typedef struct fwy_rule {
    const void *pattern;
    size_t pattern_size; /* at least 1 */
    const void *replacement;
    size_t replacement_size; /* 0 deletes */
} fwy_rule;

enum {
    /* Apply a rule file in order even where its rules interfere. With neither this nor
     * `simultaneous`, a file is refused if a pattern contains an earlier rule's pattern, or a
     * replacement contains a later rule's pattern. Without this flag, a file that gives one
     * pattern two replacements is refused too. It cannot go with `simultaneous`. */
    FWY_RULES_SEQUENTIAL = 1,

    /* The next three are the matching options. With any of them, text and patterns are read as
     * UTF-8, in which a stray byte matches only itself, and a list is simultaneous unless
     * FWY_RULES_SEQUENTIAL is set. */

    /* A match has no word character on either side: no letter, mark or digit of any script, and no
     * underscore. Where the longest rule fails that test, a shorter one may still match. */
    FWY_RULES_WORD = 2,
    /* Compare by Unicode's simple case folding. */
    FWY_RULES_IGNORE_CASE = 4,
    /* A match begins the text, or follows a line feed or a byte-order mark. */
    FWY_RULES_LINE_START = 8,

    /* The first row of a TSV or CSV file names the columns, and is not a rule. */
    FWY_RULES_HEADER = 16
};

typedef enum fwy_rules_format {
    /* CSV for a name that ends with .csv, JSON for an object, and otherwise TSV. A file with a tab
     * on every line is TSV whatever its name. */
    FWY_RULES_FORMAT_AUTO = 0,
    /* Lines of PATTERN<TAB>REPLACEMENT, with escapes. A field in double quotes is refused; write
     * \x22 for such a quote. */
    FWY_RULES_FORMAT_TSV = 1,
    /* Two columns in UTF-8, parted by commas or semicolons, with quotes and no escapes. */
    FWY_RULES_FORMAT_CSV = 2,
    /* One object of strings, whose keys are the patterns. */
    FWY_RULES_FORMAT_JSON = 3
} fwy_rules_format;

typedef struct fwy_rules_options {
    size_t struct_size;
    /* By default the list is sequential: each rule sees the output of the one before. A
     * simultaneous list makes one pass, in which the leftmost match wins, then the longest, then
     * the earliest rule. So "a" to "b" with "b" to "a" swaps them. */
    bool simultaneous;
    /* For fwy_rules_open_list: read \n, \r, \t, \0, \\ and \xHH, as a TSV file always does. */
    bool escapes;
    /* More word characters, in UTF-8. Unless it is NULL, it implies FWY_RULES_WORD. */
    const char *word_chars;
    /* For fwy_rules_open_memory, and optional: the file's name, for its ending and for messages. */
    const char *name;
    fwy_rules_format format;
    uint32_t flags; /* FWY_RULES_SEQUENTIAL and the like */
} fwy_rules_options;

/* Reads a rule file. One with no rules is refused. */
FWY_API fwy_status fwy_rules_open(const char *path, const fwy_rules_options *options,
                                  fwy_rules **rules);
FWY_API fwy_status fwy_rules_open_memory(const void *data, size_t size,
                                         const fwy_rules_options *options, fwy_rules **rules);

/* Copies `count` rules. With none, replacing is copying. */
FWY_API fwy_status fwy_rules_open_list(const fwy_rule *list, size_t count,
                                       const fwy_rules_options *options, fwy_rules **rules);

FWY_API void fwy_rules_close(fwy_rules *rules);

FWY_API size_t fwy_rules_count(const fwy_rules *rules);

/* Lends a rule until the list is closed. Under FWY_RULES_IGNORE_CASE its pattern is folded. */
FWY_API fwy_status fwy_rules_get(const fwy_rules *rules, size_t index, fwy_rule *rule);

typedef enum fwy_rule_problem_kind {
    FWY_RULE_DUPLICATE = 0,   /* it repeats the other rule */
    FWY_RULE_CONTRADICTS = 1, /* it gives the other rule's pattern another replacement */
    FWY_RULE_SHADOWED = 2,    /* its pattern contains that of the other, which is earlier */
    FWY_RULE_FEEDS = 3,       /* its replacement contains the pattern of the other, a later one */
    FWY_RULE_SPACED = 4       /* it is to match whole words, but has a space at one end */
} fwy_rule_problem_kind;

/* Later releases may add kinds, and members at the end. */
typedef struct fwy_rule_problem {
    fwy_rule_problem_kind kind;
    uint32_t line; /* from 1 */
    uint32_t other_line;
    const char *message;
} fwy_rule_problem;

/* The problem lasts until this returns. */
typedef void fwy_rule_problem_fn(void *context, const fwy_rule_problem *problem);

/* Reads a rule file as fwy_rules_open does, and reports each rule that may not do what was meant,
 * in order. Simultaneous rules are never shadowed and feed no others. Problems are no failure. */
FWY_API fwy_status fwy_rules_check(const char *path, const fwy_rules_options *options,
                                   fwy_rule_problem_fn *report, void *context);

#define FWY_NO_OFFSET UINT64_MAX

typedef struct fwy_matches {
    uint64_t count;
    /* Where in the input the last match began. FWY_NO_OFFSET if there was none, and for a
     * sequential list of several rules, whose matches lie in different texts. */
    uint64_t last;
} fwy_matches;

typedef struct fwy_replace_options {
    size_t struct_size;
    /* The bytes before this offset are copied, and no match begins in them. To carry in a match
     * that began before the input, give the offset at which it ends. */
    uint64_t start;
    /* Results, each optional. A stream keeps them up to date, so they must outlive it. */
    fwy_matches *matches;
    uint64_t *counts; /* fwy_rules_count elements: how often each rule matched */
} fwy_replace_options;

FWY_API fwy_status fwy_replace(fwy_engine *engine, const fwy_rules *rules, fwy_input input,
                               const fwy_replace_options *options, fwy_buffer *output,
                               const fwy_call *call);

/* Replaces in `count` documents, each on its own, of which number i is the text from
 * text_offsets[i] up to text_offsets[i + 1]. Its result is the output from output_offsets[i] up to
 * output_offsets[i + 1]. Both arrays have count + 1 elements. The results named in `options` are
 * totals, with no `last`, and `start` must be 0. It needs memory for a copy of the text. */
FWY_API fwy_status fwy_replace_batch(fwy_engine *engine, const fwy_rules *rules, fwy_input text,
                                     const uint64_t *text_offsets, size_t count,
                                     const fwy_replace_options *options, fwy_buffer *output,
                                     uint64_t *output_offsets, const fwy_call *call);

/* Gives the results named in `options` for those matches of fwy_replace that begin before the
 * offset `before`, and rewrites nothing. It takes one rule, or a simultaneous list. */
FWY_API fwy_status fwy_replace_find(fwy_engine *engine, const fwy_rules *rules, fwy_input input,
                                    uint64_t before, const fwy_replace_options *options,
                                    const fwy_call *call);

FWY_API fwy_status fwy_replace_stream_open(fwy_engine *engine, const fwy_rules *rules,
                                           const fwy_replace_options *options, fwy_stream **stream);

#ifdef __cplusplus
}
#endif

#endif
