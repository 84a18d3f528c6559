/* Sets of code points, a bit for each. */
#ifndef FALLWAY_OPS_TOKENIZE_TEXT_CHAR_SET_H
#define FALLWAY_OPS_TOKENIZE_TEXT_CHAR_SET_H

#include "base/error.h"
#include "ops/tokenize/text/unicode.h"

#define CHAR_SET_WORDS (CODE_POINTS / 64)

typedef struct char_set {
    uint64_t words[CHAR_SET_WORDS];
} char_set;

/* It starts empty. */
fwy_status char_set_new(char_set **set);
void char_set_free(char_set **set);

static inline bool char_set_has(const char_set *self, uint32_t code)
{
    return self->words[code / 64] >> code % 64 & 1;
}

void char_set_add_range(char_set *self, uint32_t first, uint32_t last);

/* Adds the characters that have a property, such as "L", "Lu" or "Han". Returns false if the name
 * is not known. */
bool char_set_add_property(char_set *self, const char *name, size_t size);

/* Properties that no engine has, for spelling Hugging Face's pre-tokenizers as patterns. */
#define PROPERTY_PUNCTUATION ":punctuation"
#define PROPERTY_NUMERIC ":numeric"
#define PROPERTY_RUST_WORD ":rust-word"
#define PROPERTY_ONIGURUMA_WORD ":oniguruma-word"

void char_set_add_other_cases(char_set *self);
void char_set_invert(char_set *self);
void char_set_unite(char_set *self, const char_set *other);
void char_set_intersect(char_set *self, const char_set *other);

#endif
