/* fallway corpus. */
#include <inttypes.h>

#include "programs/cli/commands.h"
#include "programs/cli/document_options.h"
#include "programs/cli/job.h"
#include "programs/cli/progress.h"
#include "programs/cli/rule_options.h"

static struct {
    const char *folder;
    int format;
    uint64_t shard_size;
    uint64_t id_bits;
} arguments;

static const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

static void print_totals(const fwy_corpus_totals *totals)
{
    progress_erase();
    printf("%s: %" PRIu64 " document%s, %" PRIu64 " token%s, %" PRIu64 " shard%s", arguments.folder,
           totals->documents, plural(totals->documents), totals->tokens, plural(totals->tokens),
           totals->shards, plural(totals->shards));
    if (totals->earlier_shards > 0)
        printf(" (%" PRIu64 " from an earlier run)", totals->earlier_shards);
    putchar('\n');
    if (totals->skipped > 0)
        cli_warn("skipped %" PRIu64 " bad record%s; see %s/manifest.json", totals->skipped,
                 plural(totals->skipped), arguments.folder);
}

static fwy_status run_corpus(const cli *frame)
{
    if (!arguments.folder || cli_is_standard(arguments.folder))
        return cli_fail(FWY_BAD_ARGUMENT, "name a folder for the shards with -o FOLDER");
    SCOPED_HANDLE(fwy_vocab) vocab = NULL;
    SCOPED_HANDLE(fwy_rules) rules = NULL;
    fwy_corpus_options options;
    CLI_TRY(document_options_open_vocab(frame, &vocab));
    CLI_TRY(document_options_read(vocab, &options));
    CLI_TRY(rule_options_open(&rules));
    options.rules = rules;

    const fwy_shard_options shards = {sizeof shards, (fwy_shard_format)arguments.format,
                                      (uint32_t)arguments.id_bits, arguments.shard_size,
                                      rule_values.path};
    fwy_corpus_totals totals = {sizeof totals};
    progress_count_bytes();
    CLI_TRY(fwy_corpus_write(frame->engine, vocab, job_inputs(), &options, arguments.folder,
                             &shards, &totals, frame->call));
    print_totals(&totals);
    return FWY_OK;
}

const cli_command corpus_command = {
    .name = "corpus",
    .usage = "--vocab FILE -o FOLDER [FILE|FOLDER...]",
    .summary = "turn documents into shards of token ids, for training",
    .description =
        "Each file is one document, unless --lines or --jsonl is given, and may be\n"
        "compressed. FOLDER gets the shards, and last of all manifest.json. If the run is\n"
        "cut short, the same command goes on from the last whole shard.",
    .examples =
        "fallway corpus --vocab gpt2.json --jsonl text --eod 50256 --format megatron in -o out\n"
        "fallway corpus --vocab tokenizer.json --rules names.tsv --word books -o out",
    .options =
        (const option_spec[]){
            {"output", "FOLDER", "write the shards here", 'o', .text = &arguments.folder,
             .is_single = true},
            {"format", "FORMAT", "npy (the default), megatron or llmc", .choice = &arguments.format,
             .choices = (const char *const[]){"npy", "megatron", "llmc", NULL}},
            {"shard-size", "N", "about this many bytes of ids in a shard; 256M by default",
             .number = &arguments.shard_size, .least = 1, .most = INT64_MAX},
            {"id-bits", "16|32", "the width of an id; by default the least that fits",
             .number = &arguments.id_bits, .least = 16, .most = 32},
            DOCUMENT_OPTIONS,
            RULE_OPTIONS,
            {0}},
    .most_operands = CLI_ANY_NUMBER,
    .run = run_corpus,
};
