/* The public calls. */
#include <errno.h>
#include <inttypes.h>

#include "base/options.h"
#include "pipelines/corpus/shards.h"

#define KNOWN_FLAGS (FWY_CORPUS_LINES | FWY_CORPUS_SKIP_BAD | FWY_CORPUS_HAS_EOD)
#define KNOWN_READER_FLAGS (FWY_READER_MAP | FWY_READER_ALLOW_NO_END_MARKER)
#define USUAL_SHARD_SIZE (256 * MIB)

static void free_job(corpus_job *self)
{
    inputs_free(&self->inputs);
}

static fwy_status read_options(corpus_job *self, const fwy_corpus_options *theirs, bool has_shards)
{
    fwy_corpus_options *const options = &self->options;
    TRY(OPTIONS_READ(options, theirs));
    TRY(options_check_flags(options->flags, KNOWN_FLAGS));
    TRY(options_check_flags(options->reader_flags, KNOWN_READER_FLAGS));
    if (options->field && options->flags & FWY_CORPUS_LINES)
        return fail(FWY_BAD_ARGUMENT, "documents are either lines or a field of JSON Lines");
    if (options->tables && !options->field)
        return fail(FWY_BAD_ARGUMENT, "reading tables needs a field");
    TRY(OPTIONS_READ(&self->tables, options->tables));
    if (options->tables && !(self->tables.open && self->tables.next && self->tables.close))
        return fail(FWY_BAD_ARGUMENT, "a table reader needs all three of its functions");
    options->tables = options->tables ? &self->tables : NULL;
    options->flags |= options->eod ? FWY_CORPUS_HAS_EOD : 0;
    /* A document that mentions the end token must not seem to end there. */
    if (options->special == FWY_SPECIAL_DEFAULT &&
        (has_shards || options->flags & FWY_CORPUS_HAS_EOD))
        options->special = FWY_SPECIAL_AS_TEXT;
    return FWY_OK;
}

fwy_status fwy_corpus_list(const char *const *paths, const char *excluded_folder, fwy_sink_fn *take,
                           void *context)
{
    REQUIRE(paths && take);
    SCOPED(inputs_free) input_list inputs = {0};
    TRY(inputs_list(&inputs, paths, excluded_folder, &(progress){0}));
    for (size_t i = 0; i < inputs.count; i++)
        if (!take(context, inputs.files[i].path, strlen(inputs.files[i].path) + 1))
            return fail_errno("the sink failed");
    return FWY_OK;
}

/* ---- Ids, in order -------------------------------------------------------------------------- */

typedef struct callback_consumer {
    corpus_consumer base;
    fwy_documents_fn *take;
    void *context;
} callback_consumer;

static fwy_status call_back(corpus_consumer *base, const batch_portion *portion)
{
    const callback_consumer *const self = CONTAINER_OF(base, callback_consumer, base);
    const document_batch *const batch = portion->batch;
    const fwy_documents given = {batch->ids, batch->id_offsets, batch->count, batch->is_unfinished};
    return self->take(self->context, &given) ? FWY_OK : fail_errno("the sink failed");
}

fwy_status fwy_corpus_tokenize(fwy_engine *engine, const fwy_vocab *vocab, const char *const *paths,
                               const fwy_corpus_options *options, fwy_documents_fn *take,
                               void *context, const fwy_call *user)
{
    REQUIRE(vocab && paths && take);
    call call;
    TRY(call_begin(&call, engine, user));
    SCOPED(free_job) corpus_job job = {engine, vocab, .id_size = sizeof(uint32_t)};
    TRY(read_options(&job, options, false));
    TRY(inputs_list(&job.inputs, paths, NULL, call.progress));
    const uint64_t began_at = fwy_now();
    callback_consumer consumer = {{.take = call_back}, take, context};
    TRY(pipeline_run(&call, &job, &consumer.base));
    TRY(fwy_engine_confirm(engine, began_at));
    progress_finish(call.progress);
    return FWY_OK;
}

/* ---- Shards --------------------------------------------------------------------------------- */

static fwy_status read_shard_options(corpus_job *job, const fwy_shard_options *theirs,
                                     fwy_shard_options *options)
{
    TRY(OPTIONS_READ(options, theirs));
    const shard_format *const format = shard_format_of(options->format);
    if (!format)
        return fail(FWY_BAD_ARGUMENT, "there is no shard format number %d", (int)options->format);
    options->shard_size =
        options->shard_size ? min_u64(options->shard_size, INT64_MAX) : USUAL_SHARD_SIZE;

    const uint64_t eod = job->options.flags & FWY_CORPUS_HAS_EOD ? job->options.eod : 0;
    const uint64_t id_count = max_u64(fwy_vocab_id_count(job->vocab), eod + 1);
    if (options->id_bits == 0)
        options->id_bits = id_count <= format->most_narrow_ids ? 16 : 32;
    if (options->id_bits != 16 && options->id_bits != 32)
        return fail(FWY_BAD_ARGUMENT, "ids have 16 or 32 bits");
    if (id_count - 1 > (options->id_bits == 16 ? UINT16_MAX : format->largest_id))
        return fail(FWY_BAD_ARGUMENT,
                    "ids go up to %" PRIu64 ", too large for %s with %" PRIu32 " bits",
                    id_count - 1, format->name, options->id_bits);
    job->id_size = options->id_bits / CHAR_BIT;
    job->leaves_empty_unmarked = format->leaves_empty_unmarked;
    return FWY_OK;
}

static fwy_status write_folder(call *call, corpus_job *job, const char *folder,
                               const fwy_shard_options *options, fwy_corpus_totals *totals)
{
    SCOPED(ledger_close) corpus_ledger ledger = {0};
    TRY(ledger_open(&ledger, job, folder, options, call->progress));
    job->start = ledger_first_record(&ledger);
    TRY(shards_write(call, job, options->shard_size, &ledger));
    progress_finish(call->progress);
    const fwy_corpus_totals counted = ledger_totals(&ledger);
    return totals ? RESULT_WRITE(totals, &counted) : FWY_OK;
}

fwy_status fwy_corpus_write(fwy_engine *engine, const fwy_vocab *vocab, const char *const *paths,
                            const fwy_corpus_options *options, const char *folder,
                            const fwy_shard_options *shard_options, fwy_corpus_totals *totals,
                            const fwy_call *user)
{
    REQUIRE(vocab && paths && folder);
    call call;
    TRY(call_begin(&call, engine, user));
    SCOPED(free_job) corpus_job job = {engine, vocab};
    fwy_shard_options shards;
    TRY(read_options(&job, options, true));
    TRY(read_shard_options(&job, shard_options, &shards));
    TRY(inputs_list(&job.inputs, paths, folder, call.progress));

    /* Each wrong answer retires a backend, so this ends. */
    fwy_status status;
    do
        status = write_folder(&call, &job, folder, &shards, totals);
    while (status == FWY_WRONG_ANSWER && !job.inputs.has_pipe);
    return status;
}
