/* The options that name a vocabulary and say what a document is, for every subcommand that has
 * them. */
#ifndef FALLWAY_PROGRAMS_CLI_DOCUMENT_OPTIONS_H
#define FALLWAY_PROGRAMS_CLI_DOCUMENT_OPTIONS_H

#include "programs/cli/cli.h"

DEFINE_SCOPED_HANDLE(fwy_vocab)

typedef struct document_arguments {
    const char *vocab;
    const char *encoding;
    bool lowercase;
    bool keep_case;
    uint64_t unknown_id;
    bool has_unknown_id;
    int special;
    bool lines;
    const char *field;
    const char *end_token;
    bool skip_bad;
} document_arguments;

extern document_arguments document_values;

/* Entries for a subcommand's table of options. The second includes the first. */
// clang-format off
#define VOCAB_OPTIONS \
    {"vocab", "FILE", "a model's folder, or its tokenizer.json, SentencePiece model, .tiktoken " \
     "file or vocab.txt; or a Crayon .dat or JSON, or an RWKV vocabulary", \
     .text = &document_values.vocab, .is_single = true}, \
    {"encoding", "NAME", "for ranks of your own: r50k, cl100k, o200k, llama3...", \
     .text = &document_values.encoding}, \
    {"lowercase", NULL, "for a vocab.txt: the model is uncased; by default its " \
     "tokenizer_config.json or its tokens decide", .flag = &document_values.lowercase}, \
    {"no-lowercase", NULL, "for a vocab.txt: the model is cased", \
     .flag = &document_values.keep_case}

#define DOCUMENT_OPTIONS \
    VOCAB_OPTIONS, \
    {"unknown-id", "ID", "for a greedy vocabulary: the id of a byte that starts no token; by " \
     "default that of its <unk>", .number = &document_values.unknown_id, .most = UINT32_MAX, \
     .given = &document_values.has_unknown_id}, \
    {"lines", NULL, "each line is a document", .flag = &document_values.lines}, \
    {"jsonl", "FIELD", "each line is a JSON object, and this field of it a document; doc.body " \
     "names a nested one", .text = &document_values.field, .is_single = true}, \
    {"skip-bad", NULL, "leave out bad records, and say where they were", \
     .flag = &document_values.skip_bad}, \
    {"eod", "ID", "end each document with this id, or with the token of this text", \
     .text = &document_values.end_token}, \
    {"special", "allow|text", "allow special tokens in the text, or take them as text; the " \
     "default is text in shards and under --eod, and otherwise that of the vocabulary's own " \
     "library", .choice = &document_values.special, \
     .choices = (const char *const[]){"default", "allow", "text", NULL}}
// clang-format on

fwy_status document_options_open_vocab(const cli *frame, fwy_vocab **vocab);

/* The options as the library takes them. */
fwy_status document_options_read(const fwy_vocab *vocab, fwy_corpus_options *options);

#endif
