#include "programs/cli/document_options.h"

#include <inttypes.h>
#include <stdlib.h>

document_arguments document_values;

fwy_status document_options_open_vocab(const cli *frame, fwy_vocab **vocab)
{
    const document_arguments *const given = &document_values;
    if (!given->vocab)
        return cli_fail(FWY_BAD_ARGUMENT, "name a vocabulary with --vocab FILE");
    if (cli_is_standard(given->vocab) && cli_reads_standard_input(frame))
        return cli_fail(FWY_BAD_ARGUMENT,
                        "the vocabulary and the input cannot both be standard input");
    const fwy_vocab_options options = {.struct_size = sizeof options,
                                       .encoding = given->encoding,
                                       .lowercase = given->lowercase,
                                       .has_unknown_id = given->has_unknown_id,
                                       .unknown_id = (uint32_t)given->unknown_id,
                                       .flags = given->keep_case ? FWY_VOCAB_NO_LOWERCASE : 0};
    return fwy_vocab_open(given->vocab, &options, vocab);
}

static fwy_status find_end_id(const fwy_vocab *vocab, const char *token, uint32_t *eod)
{
    if (token[0] == '\0' || token[strspn(token, "0123456789")] != '\0')
        return fwy_vocab_find(vocab, token, strlen(token), eod);
    const uint64_t id = strtoull(token, NULL, 10);
    if (id > UINT32_MAX)
        return cli_fail(FWY_BAD_ARGUMENT, "--eod must be at most %" PRIu32, UINT32_MAX);
    /* The first free id is a common choice, but one beyond it is more likely a slip. */
    if (id > fwy_vocab_id_count(vocab))
        cli_warn("--eod %s is beyond the vocabulary's %" PRIu32 " ids", token,
                 fwy_vocab_id_count(vocab));
    *eod = (uint32_t)id;
    return FWY_OK;
}

fwy_status document_options_read(const fwy_vocab *vocab, fwy_corpus_options *options)
{
    const document_arguments *const given = &document_values;
    if (given->lines && given->field)
        return cli_fail(FWY_BAD_ARGUMENT, "--lines and --jsonl cannot go together");
    *options = (fwy_corpus_options){.struct_size = sizeof *options,
                                    .flags = (given->lines ? FWY_CORPUS_LINES : 0) |
                                             (given->skip_bad ? FWY_CORPUS_SKIP_BAD : 0) |
                                             (given->end_token ? FWY_CORPUS_HAS_EOD : 0),
                                    .reader_flags = cli_reader_flags() | FWY_READER_MAP,
                                    .field = given->field,
                                    .special = (fwy_special_tokens)given->special};
    return given->end_token ? find_end_id(vocab, given->end_token, &options->eod) : FWY_OK;
}
