/* What the parts of the reference tokenizer share. They follow plugin/tokenize.h and
 * tokenize_split.h word for word. */
#ifndef FALLWAY_REFERENCE_TOKENIZER_H
#define FALLWAY_REFERENCE_TOKENIZER_H

#include <fallway/plugin/tokenize_split.h>

#include "common/cpu_backend.h"
#include "support/util.h"

typedef struct text_span {
    const uint8_t *start;
    const uint8_t *end;
} text_span;

typedef struct reference_tokenizer {
    cpu_backend *backend;
    const fwy_job *job;
    const fwy_vocab_header *vocab;
    const struct sorted_vocab *sorted; /* BPE gets it when it first needs it. */
    fwy_job_status status;
    uint8_t *ids; /* NULL if the ids are only counted. */
    uint64_t count;
    uint64_t room;
    uint64_t work;   /* Done since the host was last asked whether to go on. */
    uint64_t checks; /* How often it has been asked. */
} reference_tokenizer;

static inline void emit(reference_tokenizer *self, uint32_t id)
{
    if (self->ids)
        store_u32(self->ids + self->count * sizeof id, id);
    self->count++;
}

/* Counts some work, and returns false once the job has been cancelled or has failed. */
bool tokenizer_continues(reference_tokenizer *self, uint64_t work);

/* Returns the size of the longest token under `root` that `rest` begins with, and sets *value to
 * its value. If there is none, it returns 0 and leaves *value alone. */
size_t longest_token(const fwy_vocab_header *vocab, fwy_vocab_root root, text_span rest,
                     uint32_t *value);

typedef struct unicode_char {
    uint32_t code; /* U+FFFD for a byte that is not valid UTF-8. */
    uint32_t size;
    uint32_t description;
} unicode_char;

unicode_char first_char(const fwy_vocab_header *vocab, text_span rest);

static inline fwy_char_kind kind_of(unicode_char c)
{
    return (fwy_char_kind)FWY_CHAR_KIND(c.description);
}

static inline bool is_letter(unicode_char c)
{
    return kind_of(c) == FWY_CHAR_UPPER || kind_of(c) == FWY_CHAR_LOWER ||
           kind_of(c) == FWY_CHAR_CASELESS;
}

static inline bool is_white_space(unicode_char c)
{
    return kind_of(c) == FWY_CHAR_SPACE || kind_of(c) == FWY_CHAR_NEWLINE;
}

/* These encode a stretch of text that holds no added token. */
void encode_wordpiece(reference_tokenizer *self, text_span stretch);
void encode_bpe(reference_tokenizer *self, text_span stretch);

/* These encode one piece. */
void encode_word(reference_tokenizer *self, text_span word);
void encode_bpe_piece(reference_tokenizer *self, text_span piece);
void encode_unigram(reference_tokenizer *self, text_span piece);

/* pieces.c: for the split variants. */
static inline const fwy_split_header *split_header(const reference_tokenizer *self)
{
    return (const fwy_split_header *)self->vocab;
}

void encode_marked_text(reference_tokenizer *self, text_span rest);

/* Returns the last cut within the first `most` bytes of `rest`, or its start if there is none. */
const uint8_t *last_split_cut(reference_tokenizer *self, text_span rest, size_t most);

/* Returns the table of byte tokens if it has one for each byte of `unit`, or else NULL. */
const uint32_t *byte_tokens_for(const reference_tokenizer *self, text_span unit);

/* Returns how many of `count` characters make the first piece, which is at least 1. */
size_t first_piece(fwy_bpe_split split, const unicode_char *chars, size_t count);

#endif
