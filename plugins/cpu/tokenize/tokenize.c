/* Splits the text into chunks at cuts, which are places where the ids on one side cannot depend
 * on the text on the other. Each thread tokenizes a chunk into memory of its own, and the chunks
 * then take turns to claim their places in the output. */
#include <stdlib.h>

#include "cpu/eventcount.h"
#include "cpu/tokenize/driver.h"
#include "cpu/tokenize/greedy.h"

#define CHUNK_SIZE (64 * 1024)

/* An encoder frees its buffer after a job if one long chunk made it larger than this. */
#define MOST_IDS_KEPT (4 * CHUNK_SIZE)

typedef struct tokenize_vocab {
    model_tables tables;
    cut_classes classes;
    plain_words plain_words;
    pthread_mutex_t lock;
    chunk_encoder *idle_encoders;
} tokenize_vocab;

typedef struct tokenize_chunk {
    u32 start;
    u32 first_document; /* The first document that ends after `start`. */
} tokenize_chunk;

typedef struct tokenize_job {
    tokenize_shared shared;
    const tokenize_kernels *kernels;
    tokenize_vocab *vocab;
    const u64 *ends;
    u32 end_count;
    u64 origin;
    tokenize_chunk *chunks; /* One extra entry marks where the last chunk ends. */
    chunk_encoder **encoders;

    u8 *ids; /* NULL if the ids are only counted. */
    u64 room;
    u64 *id_ends;

    eventcount turn;
    /* Only the chunk whose turn it is may change the members below. */
    _Atomic bool is_full;
    u64 chunks_done;
    u64 id_count;
} tokenize_job;

static void *build_vocab(const void *vocab, build_progress *progress)
{
    tokenize_vocab *const self = malloc(sizeof *self);
    if (self)
        *self = (tokenize_vocab){.lock = PTHREAD_MUTEX_INITIALIZER};
    if (!self || !model_tables_build(&self->tables, vocab, progress)) {
        free(self);
        return NULL;
    }
    if (fwy_tokenize_is_split(((const fwy_vocab_header *)vocab)->variant))
        cut_classes_build(&self->classes, vocab);
    plain_words_build(&self->plain_words, vocab);
    return self;
}

static void destroy_vocab(void *tables)
{
    tokenize_vocab *const self = tables;
    while (self->idle_encoders) {
        chunk_encoder *const idle = self->idle_encoders;
        self->idle_encoders = idle->next;
        table_memory_free(idle->memo, MEMO_SIZE);
        free(idle->ids);
        free(idle);
    }
    model_tables_free(&self->tables);
    pthread_mutex_destroy(&self->lock);
    free(self);
}

static chunk_encoder *take_encoder(tokenize_vocab *self)
{
    pthread_mutex_lock(&self->lock);
    chunk_encoder *const idle = self->idle_encoders;
    if (idle)
        self->idle_encoders = idle->next;
    pthread_mutex_unlock(&self->lock);
    return idle ? idle : calloc(1, sizeof *idle);
}

static void return_encoder(tokenize_vocab *self, chunk_encoder *used)
{
    if (used->capacity > MOST_IDS_KEPT) {
        free(used->ids);
        used->ids = NULL;
        used->capacity = 0;
    }
    pthread_mutex_lock(&self->lock);
    used->next = self->idle_encoders;
    self->idle_encoders = used;
    pthread_mutex_unlock(&self->lock);
}

bool tokenize_continues(tokenize_shared *self)
{
    if (self->status == FWY_JOB_OK &&
        !job_continues(self->host, self->job, self->done, self->length))
        self->status = FWY_JOB_CANCELLED;
    return self->status == FWY_JOB_OK;
}

/* ---- Planning ------------------------------------------------------------------------------- */

static u32 document_end(const tokenize_job *self, u32 document)
{
    return document < self->end_count ? (u32)(self->ends[document] - self->origin)
                                      : self->shared.length;
}

/* Returns the first document from `low` on that ends after `position`. */
static u32 document_at(const tokenize_job *self, u32 low, u32 position)
{
    for (u32 high = self->end_count; low < high;) {
        const u32 middle = low + (high - low) / 2;
        if (document_end(self, middle) <= position)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Greedy text may have no cut that neighbouring bytes alone reveal, but every token boundary is
 * a cut, and tokenizing finds those. Returns the first from `target` on, or the last that
 * further text could not change. */
static u32 walk_to_cut(const tokenize_job *self, u32 at, u32 target, u32 end, bool is_whole)
{
    const model *const m = &self->shared.model;
    while (at < target && (is_whole || end - at >= m->layout.longest))
        at = longest_match(m, m->layout.token_root, self->shared.text, at, end).end;
    return at;
}

/* Returns a cut about CHUNK_SIZE bytes after `from`, or `from` itself if there is no later one. */
static u32 next_cut(tokenize_job *self, tokenize_chunk from)
{
    const tokenize_shared *const shared = &self->shared;
    const u32 variant = shared->job->variant;
    const u32 target = (u32)min_u64(from.start + CHUNK_SIZE, shared->length);
    const u32 document = document_at(self, from.first_document, target - 1);
    const u32 start =
        document > from.first_document ? document_end(self, document - 1) : from.start;
    const u32 end = document_end(self, document);
    const bool is_whole = document < self->end_count || shared->job->is_last;

    const u32 reach = variant == VARIANT_GREEDY ? (u32)min_u64(end, target + CHUNK_SIZE / 8) : end;
    for (u32 at = target; at < reach && (at % CHUNK_SIZE != 0 || tokenize_continues(&self->shared));
         at++)
        if (is_cut(&shared->model, variant, shared->text, start, at, end))
            return at;
    if (is_whole && reach == end)
        return end;
    for (u32 at = target - 1; at > start && reach == end; at--)
        if (is_cut(&shared->model, variant, shared->text, start, at, end))
            return at;
    return variant == VARIANT_GREEDY ? walk_to_cut(self, start, target, end, is_whole) : start;
}

/* Returns the number of chunks. */
static u32 plan_chunks(tokenize_job *self, u32 most)
{
    u32 count = 0;
    tokenize_chunk from = self->chunks[0] = (tokenize_chunk){0};
    while (count < most && from.start < self->shared.length && tokenize_continues(&self->shared)) {
        const u32 cut = next_cut(self, from);
        if (cut == from.start)
            break;
        from = self->chunks[++count] =
            (tokenize_chunk){cut, document_at(self, from.first_document, cut)};
    }
    return count;
}

/* ---- Running -------------------------------------------------------------------------------- */

static chunk_encoder *prepare_encoder(tokenize_job *self, uint32_t index, u32 size)
{
    /* A byte gives at most one id, but kernels store whole vectors past the last. */
    const u32 slack = (self->kernels->strip_count + 1) * self->kernels->strip_slack;
    if (!self->encoders[index])
        self->encoders[index] = take_encoder(self->vocab);
    chunk_encoder *const encoder = self->encoders[index];
    if (encoder && encoder->capacity < size + slack) {
        free(encoder->ids);
        encoder->capacity = size + size / 8 + slack;
        encoder->ids = malloc(encoder->capacity * sizeof *encoder->ids);
    }
    if (!encoder || !encoder->ids) {
        if (encoder)
            encoder->capacity = 0;
        self->shared.status = FWY_JOB_NO_MEMORY;
        return NULL;
    }
    encoder->shared = &self->shared;
    encoder->cursor = encoder->ids;
    return encoder;
}

static void encode_text(const tokenize_job *self, chunk_encoder *encoder, u32 start, u32 end)
{
    if (self->shared.job->variant == VARIANT_GREEDY)
        tokenize_encode_greedy(self->kernels, encoder, start, end);
    else
        self->kernels->encode_words(encoder, start, end);
}

/* Document ends are recorded relative to the chunk's first id, whose place is not yet known. */
static void encode_chunk(const tokenize_job *self, chunk_encoder *encoder,
                         const tokenize_chunk *chunk)
{
    u32 at = chunk->start;
    for (u32 document = chunk->first_document; document < chunk[1].first_document; document++) {
        encode_text(self, encoder, at, document_end(self, document));
        at = document_end(self, document);
        self->id_ends[document] = (u64)(encoder->cursor - encoder->ids);
    }
    encode_text(self, encoder, at, chunk[1].start);
}

static void run_chunk(void *context, uint64_t index, uint32_t thread)
{
    tokenize_job *const self = context;
    const tokenize_chunk *const chunk = &self->chunks[index];
    chunk_encoder *encoder = NULL;
    if (!self->is_full && tokenize_continues(&self->shared))
        encoder = prepare_encoder(self, thread, chunk[1].start - chunk->start);
    if (encoder)
        encode_chunk(self, encoder, chunk);

    eventcount_await(&self->turn, (uint32_t)index, self->kernels->spin_pause);
    const u64 first = self->id_count;
    const u64 count = encoder ? (u64)(encoder->cursor - encoder->ids) : 0;
    const bool fits = encoder && !self->is_full && count <= self->room - first;
    if (fits) {
        self->id_count += count;
        self->chunks_done++;
        self->shared.done = chunk[1].start;
    } else {
        self->is_full = true;
    }
    eventcount_advance(&self->turn);

    if (fits && self->ids)
        memcpy(self->ids + first * sizeof(u32), encoder->ids, count * sizeof(u32));
    for (u32 document = chunk->first_document; fits && document < chunk[1].first_document;
         document++)
        self->id_ends[document] += first;
}

static void run_job(tokenize_job *self, fwy_job_result *result)
{
    const fwy_host *const host = self->shared.host;
    /* Only the last few chunks can be short. */
    const u32 most_chunks = self->shared.length / CHUNK_SIZE + 4;
    self->chunks = malloc((most_chunks + 1) * sizeof *self->chunks);
    self->encoders = calloc(host->threads, sizeof(chunk_encoder *));
    if (self->chunks && self->encoders) {
        host->parallel_for(host, plan_chunks(self, most_chunks), run_chunk, self);
        const tokenize_chunk reached = self->chunks[self->chunks_done];
        result->consumed = reached.start;
        result->produced[FWY_TOKENIZE_OUT_IDS] = self->ids ? self->id_count * sizeof(u32) : 0;
        result->produced[FWY_TOKENIZE_OUT_ENDS] = reached.first_document * sizeof(u64);
        result->state[FWY_TOKENIZE_STATE_IDS] = self->id_count;
    } else {
        self->shared.status = FWY_JOB_NO_MEMORY;
    }
    for (uint32_t i = 0; self->encoders && i < host->threads; i++)
        if (self->encoders[i])
            return_encoder(self->vocab, self->encoders[i]);
    free(self->encoders);
    free(self->chunks);
}

fwy_job_status tokenize_run(cpu_backend *backend, const tokenize_kernels *kernels,
                            const fwy_job *job, fwy_job_result *result)
{
    static const cpu_derivation derivation = {build_vocab, destroy_vocab};
    fwy_job_status failure;
    tokenize_vocab *const vocab =
        cpu_derive(backend, job, FWY_TOKENIZE_IN_VOCAB, &derivation, &failure);
    if (!vocab)
        return job_fail(&result->reason, failure, "its tables could not be built");
    const fwy_tokenize_params *const params = job->params;
    const fwy_span *const text = &job->inputs[FWY_TOKENIZE_IN_TEXT];
    const fwy_span *const ends = &job->inputs[FWY_TOKENIZE_IN_ENDS];
    const fwy_span *const ids = &job->outputs[FWY_TOKENIZE_OUT_IDS];
    const bool only_counts = params->flags & FWY_TOKENIZE_COUNT_ONLY;
    tokenize_job self = {
        .shared = {backend->host,
                   job,
                   {vocab->tables.data, model_layout_for(&vocab->tables, params->flags)},
                   fwy_span_data(text),
                   (u32)text->length,
                   job->variant,
                   &vocab->classes,
                   &vocab->plain_words},
        .kernels = kernels,
        .vocab = vocab,
        .ends = fwy_span_data(ends),
        .end_count = (u32)(ends->length / sizeof(u64)),
        .origin = params->origin,
        .ids = only_counts ? NULL : fwy_span_data(ids),
        .room = only_counts ? UINT64_MAX : ids->length / sizeof(u32),
        .id_ends = fwy_span_data(&job->outputs[FWY_TOKENIZE_OUT_ENDS]),
    };
    run_job(&self, result);
    if (self.shared.status == FWY_JOB_NO_MEMORY)
        return job_fail(&result->reason, FWY_JOB_NO_MEMORY, "out of memory");
    return self.shared.status;
}
