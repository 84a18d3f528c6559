/*
 * Each thread takes a share of the inputs through every stage that touches its bytes: it parses,
 * replaces, tokenizes, packs and writes, all within its own cache. Only two short steps happen in
 * order, on the calling thread: one says where the ids go, and one accounts for them once they are
 * there. A thread holds one share at a time, which bounds the memory.
 */
#include "pipelines/corpus/pipeline.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "dispatch/report.h"
#include "io/file.h"
#include "pipelines/corpus/records.h"
#include "pipelines/corpus/sequencer.h"
#include "support/util.h"

/* Half of the threads are waiting, for a GPU or for their turn. */
#define THREADS_PER_CORE 2
#define MOST_THREADS 64

typedef struct corpus_pipeline corpus_pipeline;

typedef struct corpus_thread {
    corpus_pipeline *pipeline;
    pthread_t handle;
    share_reader reader;
    ordered_step step;
    batch_portion portion;
    bool ends_share; /* the batch is its last */
    bool is_first_portion;
    fwy_status status;
    char failure[ERROR_MESSAGE_SIZE];
} corpus_thread;

struct corpus_pipeline {
    call *call;
    const corpus_job *job;
    corpus_consumer *consumer;
    corpus_feed feed;
    sequencer sequencer;

    pthread_mutex_t starting;
    uint32_t most_threads;
    uint32_t thread_count;
    _Atomic uint32_t idle_threads;
    corpus_thread *threads[MOST_THREADS];

    /* The calling thread's. */
    uint64_t next_line; /* after the latest share */
    uint64_t skipped;
    bool has_document;
    char first_skipped[ERROR_MESSAGE_SIZE];
};

/* ---- Steps in order ------------------------------------------------------------------------- */

static corpus_thread *thread_of(ordered_step *step)
{
    return CONTAINER_OF(step, corpus_thread, step);
}

static bool is_all_placed(const corpus_thread *thread)
{
    return thread->portion.end == thread->reader.batch.count;
}

static fwy_status place_portion(ordered_step *step)
{
    corpus_thread *const thread = thread_of(step);
    corpus_consumer *const consumer = thread->pipeline->consumer;
    TRY(consumer->place(consumer, &thread->portion));
    step->is_last = thread->ends_share && is_all_placed(thread);
    return FWY_OK;
}

static fwy_status handle_bad_record(corpus_pipeline *self, bad_record bad, const char *cause)
{
    const fwy_corpus_options *const options = &self->job->options;
    const char *const name = file_display_name(self->job->inputs.files[bad.place.input].path);
    char position[2 * sizeof ":18446744073709551615"] = "";
    if (bad.place.line > 0)
        snprintf(position, sizeof position, bad.column ? ":%" PRIu64 ":%" PRIu64 : ":%" PRIu64,
                 bad.place.line, bad.column);
    /* The reader names the file itself. */
    const size_t name_size = strlen(name);
    if (strncmp(cause, name, name_size) == 0 && strncmp(cause + name_size, ": ", 2) == 0)
        cause += name_size + 2;
    error_set("%s%s: %s", name, position, cause);
    if (!(options->flags & FWY_CORPUS_SKIP_BAD))
        return FWY_BAD_INPUT;
    if (self->skipped++ == 0)
        COPY_TEXT(self->first_skipped, fwy_error_message());
    if (options->skipped)
        options->skipped(options->context, fwy_error_message());
    return self->consumer->skip ? self->consumer->skip(self->consumer, bad.place, cause) : FWY_OK;
}

static void account_for(corpus_thread *thread)
{
    call *const call = thread->pipeline->call;
    report_take(call->report, thread->reader.call.report);
    call->progress->step_done = thread->reader.share.position;
}

static fwy_status take_portion(ordered_step *step)
{
    corpus_thread *const thread = thread_of(step);
    corpus_pipeline *const self = thread->pipeline;
    const document_batch *const batch = &thread->reader.batch;
    account_for(thread);
    thread->portion.line_base = thread->reader.is_relative ? self->next_line : 0;
    for (size_t i = 0; thread->is_first_portion && i < batch_bad_count(batch); i++) {
        bad_record bad = ((const bad_record *)batch->bad_records.data)[i];
        bad.place.line += thread->portion.line_base;
        TRY(handle_bad_record(self, bad, (const char *)batch->causes.data + bad.cause));
    }
    self->has_document |= batch->count > 0;
    step->is_last = thread->ends_share && is_all_placed(thread);
    if (step->is_last)
        self->next_line = thread->portion.line_base + thread->reader.next_line;
    return batch->count > 0 ? self->consumer->take(self->consumer, &thread->portion) : FWY_OK;
}

static fwy_status raise_failure(ordered_step *step)
{
    corpus_thread *const thread = thread_of(step);
    account_for(thread);
    return fail(thread->status, "%s", thread->failure);
}

/* ---- Threads -------------------------------------------------------------------------------- */

static fwy_status run_in_order(corpus_thread *self, step_queue queue,
                               fwy_status (*run)(ordered_step *step))
{
    self->step = (ordered_step){queue, self->reader.share.number, run};
    return sequencer_submit(&self->pipeline->sequencer, &self->step);
}

static fwy_status deliver(share_reader *reader, bool ends_share)
{
    corpus_thread *const self = CONTAINER_OF(reader, corpus_thread, reader);
    corpus_consumer *const consumer = self->pipeline->consumer;
    self->ends_share = ends_share;
    self->is_first_portion = true;
    self->portion = (batch_portion){&reader->batch, consumer->place ? 0 : reader->batch.count};
    do {
        self->portion.extent_count = 0;
        if (consumer->place) {
            TRY(run_in_order(self, QUEUE_EARLY, place_portion));
            TRY(consumer->write(consumer, &self->portion));
        }
        TRY(run_in_order(self, QUEUE_LATE, take_portion));
        self->is_first_portion = false;
    } while (!is_all_placed(self));
    batch_clear(&reader->batch);
    return FWY_OK;
}

static fwy_status add_thread(corpus_pipeline *self);

/* A failure is raised in its share's turn, so it is always the first in the inputs that is seen,
 * and all before it is kept. */
static void *work(void *argument)
{
    corpus_thread *const self = argument;
    corpus_pipeline *const pipeline = self->pipeline;
    share_reader *const reader = &self->reader;
    for (; self->status == FWY_OK && !pipeline->sequencer.has_stopped; pipeline->idle_threads++) {
        bool has_ended;
        self->status = feed_deal(&pipeline->feed, &reader->share, &has_ended, &reader->call);
        if (has_ended) {
            sequencer_expect(&pipeline->sequencer, reader->share.number);
            return NULL;
        }
        /* Fewer threads are only slower. */
        if (--pipeline->idle_threads == 0 && self->status == FWY_OK)
            (void)add_thread(pipeline);
        reader->call.job_size = max_u64(reader->share.job_size, pipeline->call->job_size);
        if (self->status == FWY_OK)
            self->status = share_read(reader);
    }
    COPY_TEXT(self->failure, fwy_error_message());
    feed_release(&pipeline->feed, &reader->share);
    (void)run_in_order(self, QUEUE_LATE, raise_failure);
    return NULL;
}

static bool has_stopped(void *order)
{
    return ((sequencer *)order)->has_stopped;
}

static void free_thread(corpus_thread *self)
{
    batch_close(&self->reader.batch);
    bytes_free(&self->reader.share.range.joined);
    fwy_report_close(self->reader.call.report);
    free(self);
}

static fwy_status start_thread(corpus_pipeline *self)
{
    corpus_thread *const added = calloc(1, sizeof *added);
    if (!added)
        return fail_no_memory();
    added->pipeline = self;
    added->reader = (share_reader){
        &self->feed, .call = {sizeof(fwy_call), has_stopped, .context = &self->sequencer},
        .deliver = deliver};
    fwy_status status = batch_open(&added->reader.batch, self->job);
    if (status == FWY_OK && self->call->report)
        status = fwy_report_open(&added->reader.call.report);
    self->idle_threads++;
    if (status == FWY_OK && !thread_start(&added->handle, "fallway-corpus", work, added))
        status = fail_no_memory();
    if (status == FWY_OK) {
        self->threads[self->thread_count++] = added;
    } else {
        self->idle_threads--;
        free_thread(added);
    }
    return status;
}

/* Threads start one by one, each when all the others are busy, so a small job has few. */
static fwy_status add_thread(corpus_pipeline *self)
{
    pthread_mutex_lock(&self->starting);
    const fwy_status status = self->thread_count < self->most_threads ? start_thread(self) : FWY_OK;
    pthread_mutex_unlock(&self->starting);
    return status;
}

static void end_threads(corpus_pipeline *self)
{
    pthread_mutex_lock(&self->starting);
    self->most_threads = 0;
    pthread_mutex_unlock(&self->starting);
    for (uint32_t i = 0; i < self->thread_count; i++) {
        thread_join(self->threads[i]->handle);
        free_thread(self->threads[i]);
    }
}

fwy_status pipeline_run(call *call, const corpus_job *job, corpus_consumer *consumer)
{
    const uint32_t most_threads = min_u64(THREADS_PER_CORE * call_threads(call), MOST_THREADS);
    corpus_pipeline self = {call, job, consumer, .starting = PTHREAD_MUTEX_INITIALIZER,
                            .most_threads = most_threads};
    feed_open(&self.feed, job);
    sequencer_open(&self.sequencer);
    progress_expect(call->progress, job->inputs.total_size);
    if (job->start.input < job->inputs.count)
        call->progress->step_done = job->inputs.files[job->start.input].start;
    fwy_status status = add_thread(&self);
    if (status == FWY_OK)
        status = sequencer_run(&self.sequencer, call->progress);
    end_threads(&self);
    sequencer_close(&self.sequencer);
    feed_close(&self.feed);
    if (status == FWY_OK && self.skipped > 0 && !self.has_document)
        return fail(FWY_BAD_INPUT, "every record is bad; the first is %s", self.first_skipped);
    return status;
}
