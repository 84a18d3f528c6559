/* WordPiece. Characters are normalised and gathered into words, and each word is covered from
 * the left with the longest tokens. A word that cannot be covered, or is too long, becomes the
 * unknown token. */
#include "reference/tokenize/tokenizer.h"

#define MAX_WORD_SIZE (4 * FWY_VOCAB_MAX_WORD_CHARS)

typedef struct wordpiece_word {
    uint8_t bytes[MAX_WORD_SIZE];
    size_t size;
    size_t chars; /* This keeps counting after a word is too long to store. */
} wordpiece_word;

static void append(const reference_tokenizer *self, wordpiece_word *current, text_span chars)
{
    while (chars.start < chars.end) {
        const size_t size = first_char(self->vocab, chars).size;
        if (++current->chars <= self->vocab->max_word_chars) {
            memcpy(current->bytes + current->size, chars.start, size);
            current->size += size;
        }
        chars.start += size;
    }
}

static void match_word(reference_tokenizer *self, text_span word, size_t chars)
{
    const uint64_t count_before = self->count;
    bool is_known = chars <= self->vocab->max_word_chars;
    for (text_span rest = word; is_known && rest.start < rest.end;) {
        const bool is_first = rest.start == word.start;
        uint32_t id = self->vocab->unknown_id;
        const size_t size =
            longest_token(self->vocab, is_first ? FWY_ROOT_TOKENS : FWY_ROOT_SUFFIXES, rest, &id);
        emit(self, id);
        rest.start += size;
        is_known = self->vocab->flags & FWY_VOCAB_WHOLE_PIECES ? rest.start == rest.end : size > 0;
    }
    if (!is_known) {
        self->count = count_before;
        emit(self, self->vocab->unknown_id);
    }
}

static void finish_word(reference_tokenizer *self, wordpiece_word *current)
{
    match_word(self, (text_span){current->bytes, current->bytes + current->size}, current->chars);
    current->size = current->chars = 0;
}

void encode_word(reference_tokenizer *self, text_span word)
{
    size_t chars = 0;
    for (text_span rest = word; rest.start < rest.end; chars++)
        rest.start += first_char(self->vocab, rest).size;
    match_word(self, word, chars);
}

void encode_wordpiece(reference_tokenizer *self, text_span stretch)
{
    const uint8_t *const replacements = fwy_vocab_data(self->vocab, self->vocab->replacements);
    wordpiece_word current;
    current.size = current.chars = 0;
    while (stretch.start < stretch.end && tokenizer_continues(self, 1)) {
        const unicode_char c = first_char(self->vocab, stretch);
        text_span normal = {stretch.start, stretch.start + c.size};
        stretch.start = normal.end;
        if (FWY_CHAR_REPLACEMENT_SIZE(c.description) > 0) {
            normal.start = replacements + FWY_CHAR_REPLACEMENT_OFFSET(c.description);
            normal.end = normal.start + FWY_CHAR_REPLACEMENT_SIZE(c.description);
        }
        if (kind_of(c) == FWY_CHAR_SPACE || kind_of(c) == FWY_CHAR_ALONE)
            finish_word(self, &current);
        if (kind_of(c) == FWY_CHAR_OTHER || kind_of(c) == FWY_CHAR_ALONE)
            append(self, &current, normal);
        if (kind_of(c) == FWY_CHAR_ALONE)
            finish_word(self, &current);
    }
    finish_word(self, &current);
}
