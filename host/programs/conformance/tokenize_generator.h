/* What the writers of random vocabularies share. */
#ifndef FALLWAY_PROGRAMS_CONFORMANCE_TOKENIZE_GENERATOR_H
#define FALLWAY_PROGRAMS_CONFORMANCE_TOKENIZE_GENERATOR_H

#include "programs/conformance/tokenize_data.h"

#define SAMPLE_SIZE 4096
#define MOST_TOKENS 1200
#define LONGEST_TOKEN 130
#define BYTE_VALUES 256

typedef struct token_bytes {
    const uint8_t *text;
    size_t size;
} token_bytes;

typedef struct vocab_generator {
    rng *random;
    unsigned form;
    FILE *file;
    fwy_vocab_options options;
    uint8_t sample[SAMPLE_SIZE];
    uint8_t bytes[BYTE_VALUES];
    token_bytes tokens[BYTE_VALUES + MOST_TOKENS + LONGEST_TOKEN];
    size_t count;
} vocab_generator;

bool has_token(const vocab_generator *self, token_bytes wanted);
void add_token(vocab_generator *self, token_bytes added);
token_bytes random_part(vocab_generator *self);
void shuffle_tokens(vocab_generator *self);

/* Every byte but `missing`, and parts of the sample with all their beginnings, in any order. */
void choose_bpe_tokens(vocab_generator *self, int missing);

/* These write a token as the inside of a JSON string. */
typedef void token_writer(FILE *file, token_bytes text);
token_writer write_byte_level;

/* The inside of model.merges. If there is a suffix, each is also listed for the end of a word. */
void write_merges(vocab_generator *self, token_writer *write, const char *suffix);

void write_added_tokens(vocab_generator *self);

/* tokenize_split_data.c */
void write_split_vocab(vocab_generator *self, fwy_tokenizer kind);

#endif
