/* What the formats with a token on each line have in common. */
#ifndef FALLWAY_OPS_TOKENIZE_VOCAB_LINES_H
#define FALLWAY_OPS_TOKENIZE_VOCAB_LINES_H

#include "ops/tokenize/draft.h"
#include "ops/tokenize/text/unicode.h"

/* One line, or all the lines of a file that have not been taken yet. */
typedef struct vocab_line {
    const char *start;
    const char *end; /* before its LF or CRLF */
    size_t number;   /* from 1 */
} vocab_line;

/* A decoded token. It has room to pass the size limit by one character, so that this is noticed. */
typedef struct token_text {
    uint8_t data[FWY_VOCAB_MAX_TOKEN_SIZE + UTF8_MAX_SIZE];
    size_t size;
} token_text;

static inline size_t line_size(vocab_line text)
{
    return (size_t)(text.end - text.start);
}

/* Returns the next line, and moves *rest past it. */
vocab_line line_take(vocab_line *rest);

vocab_line line_trim(vocab_line text);

/* These remove a number and the blanks beside it from one end, or else return -1. */
int64_t line_take_first_number(vocab_line *text);
int64_t line_take_last_number(vocab_line *text);

/* Calls `parse` on each line, and puts the file and line in front of its error. */
typedef fwy_status line_parser(vocab_draft *self, vocab_line text);
fwy_status lines_parse(vocab_draft *self, vocab_line file, line_parser *parse);

/* The formats, each in a file of its own. */
bool is_rwkv(vocab_line first);
bool is_tiktoken(vocab_line first);
bool is_clip_merges(vocab_line first);
bool is_vocab_txt(vocab_line file);
fwy_status read_rwkv(vocab_draft *self, vocab_line file);
fwy_status read_tiktoken(vocab_draft *self, vocab_line file);
fwy_status read_clip_merges(vocab_draft *self, vocab_line file);
fwy_status read_vocab_txt(vocab_draft *self, vocab_line file);
fwy_status read_plain_list(vocab_draft *self, vocab_line file);

#endif
