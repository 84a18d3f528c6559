/* What the parts of the reference tokenizer share. They follow plugin/tokenize.h word for word. */
#ifndef FALLWAY_REFERENCE_TOKENIZER_H
#define FALLWAY_REFERENCE_TOKENIZER_H

#include <fallway/plugin/tokenize.h>

#include "common/cpu_backend.h"
#include "common/util.h"

typedef struct text {
    const uint8_t *start;
    const uint8_t *end;
} text;

typedef struct tokenizer {
    cpu_backend *backend;
    const fwy_job *job;
    const fwy_vocab_header *vocab;
    fwy_job_status status;
    uint8_t *ids; /* NULL if they are only counted */
    uint64_t count;
    uint64_t room;
    uint64_t work; /* since the host was last asked whether to go on */
} tokenizer;

static inline void emit(tokenizer *self, uint32_t id)
{
    if (self->ids)
        store_u32(self->ids + self->count * sizeof id, id);
    self->count++;
}

/* Counts some work, and returns false once the job has been cancelled or has failed. */
bool goes_on(tokenizer *self, uint64_t work);

/* The size of the longest token under `root` that `rest` begins with, or 0. */
size_t longest_token(const fwy_vocab_header *vocab, fwy_vocab_root root, text rest,
                     uint32_t *value);

typedef struct character {
    uint32_t code; /* U+FFFD for a stray byte */
    uint32_t size;
    uint32_t description;
} character;

character first_char(const fwy_vocab_header *vocab, text rest);

static inline fwy_char_kind kind_of(character c)
{
    return (fwy_char_kind)FWY_CHAR_KIND(c.description);
}

static inline bool is_letter(character c)
{
    return kind_of(c) == FWY_CHAR_UPPER || kind_of(c) == FWY_CHAR_LOWER ||
           kind_of(c) == FWY_CHAR_CASELESS;
}

static inline bool is_white_space(character c)
{
    return kind_of(c) == FWY_CHAR_SPACE || kind_of(c) == FWY_CHAR_NEWLINE;
}

/* These take a stretch that has no added tokens. */
void encode_wordpiece(tokenizer *self, text stretch);
void encode_bpe(tokenizer *self, text stretch);

/* How many of `count` characters, at least 1, make the first piece. */
size_t first_piece(fwy_bpe_split split, const character *chars, size_t count);

#endif
