/* Small vocabularies in each format, for tests. */
#ifndef FALLWAY_TESTS_TOKENIZE_SAMPLES_H
#define FALLWAY_TESTS_TOKENIZE_SAMPLES_H

#include "support/support.h"

#define GREEDY_SAMPLE "[\"a\", \"<unk>\", \"aaa\", \" \", \"ab\"]"
#define BERT_SAMPLE "[PAD]\n[UNK]\n[CLS]\ncafe\n##s\n,\nCaf\u00e9\nis\n"

/* A tokenizer.json with `members` and `model_members` added, each with a comma after it. */
#define BPE_WITH(members, model_members)                                                  \
    "{\"pre_tokenizer\": {\"type\": \"ByteLevel\", \"add_prefix_space\": false}," members \
    "\"model\": {\"merges\": [\"a a\", \"aa aa\", \"\u0120 \u0120\", \"\u00c3 \u00a9\"]," \
    "\"vocab\": {\"a\": 0, \"aa\": 1, \"aaaa\": 2, \"\u0120\": 3, \"\u0120\u0120\": 4,"   \
    "\"\u00c3\": 5, \"\u00a9\": 6, \"\u00c3\u00a9\": 7, \"<\": 8, \">\": 9, \"1\": "      \
    "10}," model_members "\"fuse_unk\": false}}"

#define ADDED(content, options) \
    "\"added_tokens\": [{\"id\": 11, \"content\": \"" content "\", " options "}],"

#define BPE_SAMPLE BPE_WITH(ADDED("<a>", "\"special\": true"), "")
#define NFC_MEMBER "\"normalizer\": {\"type\": \"NFC\"},"

static inline fwy_input from_string(const char *text)
{
    return fwy_from_memory(text, strlen(text));
}

static inline fwy_vocab *open_sample(const char *contents, const fwy_vocab_options *options)
{
    fwy_vocab *vocab;
    assert_ok(fwy_vocab_open_memory(contents, strlen(contents), options, &vocab));
    return vocab;
}

#define assert_ids(buffer, ...)                                    \
    assert_buffer_equal(buffer, ((const uint32_t[]){__VA_ARGS__}), \
                        sizeof((uint32_t[]){__VA_ARGS__}))

#endif
