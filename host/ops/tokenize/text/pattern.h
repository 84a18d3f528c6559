/* Regular expressions, parsed into the program of a backtracking matcher: where there is a choice,
 * the first way that matches wins. split_rules.c makes automata from such programs. */
#ifndef FALLWAY_OPS_TOKENIZE_TEXT_PATTERN_H
#define FALLWAY_OPS_TOKENIZE_TEXT_PATTERN_H

#include "base/bytes.h"
#include "ops/tokenize/text/char_set.h"

#define PATTERN_MAX_SETS 256
#define PATTERN_MAX_STEPS 4096

/* The engines disagree about "$", "\w" and "{1,3}+". */
typedef enum pattern_syntax {
    SYNTAX_LITERAL,
    SYNTAX_ONIGURUMA,
    SYNTAX_RUST
} pattern_syntax;

typedef enum pattern_action {
    PATTERN_TAKE,       /* a character of set `first` */
    PATTERN_BEFORE,     /* go on only if such a character comes next */
    PATTERN_NOT_BEFORE, /* or only if none does */
    PATTERN_FORK,       /* try the step `first` further on, then the one `second` further on */
    PATTERN_MATCH
} pattern_action;

typedef struct pattern_step {
    pattern_action action;
    int32_t first;
    int32_t second;
} pattern_step;

/* Several programs, end to end, and the sets that they share. Zeroed, it is empty. */
typedef struct pattern_list {
    bytes steps; /* pattern_step */
    bytes sets;  /* char_set */
} pattern_list;

/* Appends a program. What the pattern uses and this parser lacks is bad input, and is named. */
fwy_status pattern_list_add(pattern_list *self, const char *text, size_t size,
                            pattern_syntax syntax);

void pattern_list_free(pattern_list *self);

#endif
