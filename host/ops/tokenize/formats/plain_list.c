/* A plain list of greedy tokens, one on each line. Their ids count from 0. */
#include "ops/tokenize/formats/vocab_lines.h"

static fwy_status read_listed_token(vocab_draft *self, vocab_line text)
{
    if (text.start == text.end)
        return fail(FWY_BAD_INPUT, "a blank line would shift the later ids; remove it, or list "
                                   "the tokens in JSON");
    return draft_add(self, FWY_ROOT_TOKENS, text.start, line_size(text), (int64_t)text.number - 1,
                     0);
}

fwy_status read_plain_list(vocab_draft *self, vocab_line file)
{
    TRY(draft_begin_greedy(self, "a list of tokens"));
    return lines_parse(self, file, read_listed_token);
}
