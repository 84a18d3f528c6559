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
    FWY_TOKENIZER_BPE = 2,       /* .tiktoken, Tekken, SentencePiece, tokenizer.json */
    FWY_TOKENIZER_UNIGRAM = 3    /* SentencePiece, tokenizer.json */
} fwy_tokenizer;

enum {
    /* For a vocab.txt: the model is cased, whatever its files suggest. */
    FWY_VOCAB_NO_LOWERCASE = 1
};

/* An option that does not apply to the file is an error. */
typedef struct fwy_vocab_options {
    size_t struct_size;
    /* For a .tiktoken file that is not a published one: "r50k", "cl100k", "o200k", "llama3",
     * "llama4", "qwen" or "whisper". */
    const char *encoding;
    /* For a vocab.txt: the model is uncased. Without this or FWY_VOCAB_NO_LOWERCASE, the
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

/* The format is recognised by content. The path may also be that of a model's folder. */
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

/* The reverse. The bytes last as long as the vocabulary. */
FWY_API fwy_status fwy_vocab_token(const fwy_vocab *vocab, uint32_t id, const void **token,
                                   size_t *size);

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

/* ---- A model's input ------------------------------------------------------------------------ */

/* Turns texts into rows of ids that a model can take: set in its template, such as
 * "[CLS] text [SEP]", truncated and padded. One thread may use it at a time. */
typedef struct fwy_encoder fwy_encoder;

/* Which text of a row loses ids if the row is over max_length. */
typedef enum fwy_truncation {
    FWY_TRUNCATE_NONE = 0,
    FWY_TRUNCATE_LONGEST = 1, /* whichever has more, an id at a time */
    FWY_TRUNCATE_FIRST = 2,   /* with these two, it is bad input if that text would lose all */
    FWY_TRUNCATE_SECOND = 3
} fwy_truncation;

typedef enum fwy_padding {
    FWY_PAD_NONE = 0,
    FWY_PAD_TO_LONGEST = 1,   /* the longest row of the call */
    FWY_PAD_TO_MAX_LENGTH = 2 /* a row that is longer stays so */
} fwy_padding;

enum {
    FWY_ENCODE_PAIRS = 1 << 0,       /* each two texts make one row */
    FWY_ENCODE_NO_TEMPLATE = 1 << 1, /* no id is added but padding */

    /* Gives offsets, counted in bytes or in code points. */
    FWY_ENCODE_BYTE_OFFSETS = 1 << 2,
    FWY_ENCODE_CHAR_OFFSETS = 1 << 3,

    /* The end that is padded, and the end that loses ids. By default the model's files decide, or
     * else it is the right. */
    FWY_ENCODE_PAD_LEFT = 1 << 4,
    FWY_ENCODE_PAD_RIGHT = 1 << 5,
    FWY_ENCODE_TRUNCATE_LEFT = 1 << 6,
    FWY_ENCODE_TRUNCATE_RIGHT = 1 << 7,

    /* What truncation would drop goes into further rows, each with the template and with the other
     * text of a pair. A pair needs FWY_TRUNCATE_FIRST or FWY_TRUNCATE_SECOND. */
    FWY_ENCODE_OVERFLOW = 1 << 8
};

/* Nothing is truncated or padded unless these ask for it, whatever the model's files say. */
typedef struct fwy_encoder_options {
    size_t struct_size;
    fwy_special_tokens special;
    fwy_truncation truncation;
    fwy_padding padding;
    uint32_t max_length;   /* of a row, with the template's ids; 0 for the model's own */
    uint32_t pad_multiple; /* the padded length is rounded up to a multiple of this */
    /* By default it is the model's own. The flag is needed only to ask for 0. */
    bool has_pad_id;
    uint32_t pad_id;
    uint32_t stride; /* with FWY_ENCODE_OVERFLOW, a row repeats this many ids of the one before */
    uint64_t flags;  /* FWY_ENCODE_* */
} fwy_encoder_options;

/* The rows lie end to end, so padded ones make a matrix. Later releases may add members. */
typedef struct fwy_encoding {
    size_t row_count;
    size_t id_count;
    const uint64_t *row_starts; /* row i is from row_starts[i] up to row_starts[i + 1] */
    const uint32_t *ids;
    const uint8_t *type_ids;
    const uint8_t *attention_mask; /* 0 for padding */
    const uint8_t *special_mask;   /* 1 for padding and the template's ids */
    /* NULL unless asked for. For each id, its start and end within its own text; 0 and 0 for those
     * in special_mask. */
    const uint32_t *offsets;
    const uint64_t *row_sources; /* for each row, the number of its text or pair */
} fwy_encoding;

/* It keeps the engine and the vocabulary open. */
FWY_API fwy_status fwy_encoder_open(fwy_engine *engine, const fwy_vocab *vocab,
                                    const fwy_encoder_options *options, fwy_encoder **encoder);
FWY_API void fwy_encoder_close(fwy_encoder *encoder);

/* Encodes `count` texts, which are given as to fwy_tokenize_batch. */
FWY_API fwy_status fwy_encode_batch(fwy_encoder *encoder, fwy_input text,
                                    const uint64_t *text_offsets, size_t count,
                                    const fwy_call *call);

/* Encodes one text. */
FWY_API fwy_status fwy_encode(fwy_encoder *encoder, const void *text, size_t size);

/* The result of the latest call; it has no rows after a failure. The struct stays where it is, and
 * the next call replaces what it holds. */
FWY_API const fwy_encoding *fwy_encoder_result(const fwy_encoder *encoder);

/* ---- Back to text --------------------------------------------------------------------------- */

enum {
    FWY_DETOKENIZE_SKIP_SPECIAL = 1 /* special tokens give no text */
};

typedef struct fwy_detokenize_options {
    size_t struct_size;
    uint64_t flags; /* FWY_DETOKENIZE_* */
} fwy_detokenize_options;

/* Turns ids back into text, on the host, undoing the model's marks for spaces, words and bytes. An
 * id with no token is bad input. */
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
