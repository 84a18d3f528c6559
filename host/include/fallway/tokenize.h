/* Turning text into the ids of a model, and back. */
#ifndef FALLWAY_TOKENIZE_H
#define FALLWAY_TOKENIZE_H

#include <fallway/buffers.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A model's tokens and its rules for finding them in text. Ids are uint32_t. */
typedef struct fwy_vocab fwy_vocab;

typedef enum fwy_tokenizer {
    FWY_TOKENIZER_GREEDY = 0,    /* Crayon .dat and JSON, RWKV World, a list of tokens */
    FWY_TOKENIZER_WORDPIECE = 1, /* vocab.txt, tokenizer.json */
    FWY_TOKENIZER_BPE = 2        /* .tiktoken, tokenizer.json */
} fwy_tokenizer;

enum {
    /* For a vocab.txt: the model is cased, whatever its files suggest. */
    FWY_VOCAB_KEEP_CASE = 1
};

/* An option that does not apply to the file is an error. */
typedef struct fwy_vocab_options {
    size_t struct_size;
    /* A .tiktoken file needs this: "r50k", "cl100k" or "o200k". */
    const char *encoding;
    /* For a vocab.txt: the model is uncased. Without this or FWY_VOCAB_KEEP_CASE, the
     * tokenizer_config.json beside the file decides, or else whether the tokens have capitals. */
    bool lowercase;
    /* Take a text file as greedy tokens, one a line, whatever else it looks like. */
    bool token_list;
    /* For a greedy vocabulary: the id of a byte that starts no token. By default it is that of the
     * <unk> token, or 1 for a .dat from Crayon or Fallway 1.0; with neither, such a byte is bad
     * input. The flag is needed only to ask for 0. */
    bool has_unknown_id;
    uint32_t unknown_id;
    uint64_t flags; /* FWY_VOCAB_* */
} fwy_vocab_options;

/* The format is recognised by content. */
FWY_API fwy_status fwy_vocab_open(const char *path, const fwy_vocab_options *options,
                                  fwy_vocab **vocab);
FWY_API fwy_status fwy_vocab_open_memory(const void *data, size_t size,
                                         const fwy_vocab_options *options, fwy_vocab **vocab);

FWY_API void fwy_vocab_close(fwy_vocab *vocab);

FWY_API fwy_tokenizer fwy_vocab_tokenizer(const fwy_vocab *vocab);

/* One more than the highest id that it can give. */
FWY_API uint32_t fwy_vocab_id_count(const fwy_vocab *vocab);

/* The id of the token with exactly these bytes, such as "<|endoftext|>"; FWY_BAD_ARGUMENT if there
 * is none. */
FWY_API fwy_status fwy_vocab_find(const fwy_vocab *vocab, const void *token, size_t size,
                                  uint32_t *id);

/* Writes a greedy vocabulary as a Crayon .dat. */
FWY_API fwy_status fwy_vocab_write_dat(fwy_engine *engine, const fwy_vocab *vocab,
                                       fwy_buffer *output, const fwy_call *call);

/* What becomes of a special token, such as "<|endoftext|>" or "[MASK]", in the text. */
typedef enum fwy_special_tokens {
    /* As the file's own library has it: text for a .tiktoken file, otherwise allowed. */
    FWY_SPECIAL_DEFAULT = 0,
    FWY_SPECIAL_ALLOW = 1,
    FWY_SPECIAL_AS_TEXT = 2
} fwy_special_tokens;

typedef struct fwy_tokenize_options {
    size_t struct_size;
    fwy_special_tokens special;
} fwy_tokenize_options;

/* Puts the ids of one text in `ids`. None is added before or after them. */
FWY_API fwy_status fwy_tokenize(fwy_engine *engine, const fwy_vocab *vocab, fwy_input text,
                                const fwy_tokenize_options *options, fwy_buffer *ids,
                                const fwy_call *call);

/* Counts the ids without storing them. */
FWY_API fwy_status fwy_tokenize_count(fwy_engine *engine, const fwy_vocab *vocab, fwy_input text,
                                      const fwy_tokenize_options *options, uint64_t *count,
                                      const fwy_call *call);

/* Tokenizes `count` documents, of which number i is the text from text_offsets[i] up to
 * text_offsets[i + 1]. Its ids are those from id_offsets[i] up to id_offsets[i + 1]. Both arrays
 * have count + 1 elements. With `ids` NULL, it only counts. */
FWY_API fwy_status fwy_tokenize_batch(fwy_engine *engine, const fwy_vocab *vocab, fwy_input text,
                                      const uint64_t *text_offsets, size_t count,
                                      const fwy_tokenize_options *options, fwy_buffer *ids,
                                      uint64_t *id_offsets, const fwy_call *call);

/* A stream can hold back this much text that has no place to cut, such as one unbroken run of
 * letters. A longer run may be refused as bad input. */
#define FWY_TOKENIZE_MAX_UNBROKEN ((size_t)32 << 20)

FWY_API fwy_status fwy_tokenize_stream_open(fwy_engine *engine, const fwy_vocab *vocab,
                                            const fwy_tokenize_options *options,
                                            fwy_stream **stream);

typedef struct fwy_detokenize_options fwy_detokenize_options;

/* Turns ids back into text, on the host. An id with no token is bad input. */
FWY_API fwy_status fwy_detokenize(fwy_engine *engine, const fwy_vocab *vocab, fwy_input ids,
                                  const fwy_detokenize_options *options, fwy_buffer *text,
                                  const fwy_call *call);

FWY_API fwy_status fwy_detokenize_stream_open(fwy_engine *engine, const fwy_vocab *vocab,
                                              const fwy_detokenize_options *options,
                                              fwy_stream **stream);

#ifdef __cplusplus
}
#endif

#endif
