#include "programs/conformance/comparison.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define GUARD_SIZE 256
#define GUARD_BYTE 0xA5
#define SPARE_ROOM 300
#define MOST_MISALIGNED 64
#define MOST_CHUNKS 24

/* What the backend made, and what holds it. */
typedef struct job_buffers {
    fwy_buffer *input;
    fwy_buffer *output;
    uint8_t *input_pages;
    size_t input_pages_size;
    uint8_t *guarded; /* GUARD_SIZE or more bytes, the caller's memory, then GUARD_SIZE bytes */
    size_t lead;
    size_t capacity;
    case_text sunk; /* what a sink was given */
} job_buffers;

/* Records what the backend did wrong. */
#define wrong(self, ...) (snprintf((self)->fault, FAULT_SIZE, __VA_ARGS__), VERDICT_WRONG)

fwy_call case_call(case_state *t)
{
    fwy_report_clear(t->report);
    return (fwy_call){.struct_size = sizeof(fwy_call), .report = t->report};
}

static const fwy_report_entry *find_outcome(const case_state *t, fwy_outcome wanted)
{
    const fwy_report_entry *entry;
    for (size_t i = 0; (entry = fwy_report_get(t->report, i)); i++)
        if (entry->outcome == wanted)
            return entry;
    return NULL;
}

bool was_declined(const case_state *t, fwy_status status)
{
    return status == FWY_NO_BACKEND && find_outcome(t, FWY_OUTCOME_DECLINED) &&
           !find_outcome(t, FWY_OUTCOME_FAILED);
}

bool backend_took_part(const case_state *t)
{
    return find_outcome(t, FWY_OUTCOME_RAN) || find_outcome(t, FWY_OUTCOME_FAILED);
}

bool comparison_run_on_reference(case_state *t, job_comparison *self)
{
    const void *expected = NULL;
    self->status = self->job(t->reference, self->context, fwy_from_memory(self->data, self->size),
                             t->expected, NULL);
    if (self->status == FWY_OK)
        self->status = fwy_buffer_view(t->expected, &expected, NULL);
    COPY_TEXT(self->message, self->status == FWY_OK ? "" : fwy_error_message());
    self->expected = expected;
    self->expected_size = self->status == FWY_OK ? fwy_buffer_size(t->expected) : 0;
    return self->status == FWY_OK || self->status == FWY_BAD_INPUT;
}

/* ---- Setting the buffers up ----------------------------------------------------------------- */

/* A read-only copy that ends where memory does, so that a stray read or write faults. */
static fwy_status fence_input(const job_comparison *self, job_buffers *made, fwy_input *input)
{
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    const size_t body = round_up(self->size, page);
    uint8_t *const pages =
        mmap(NULL, body + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        return FWY_NO_MEMORY;
    made->input_pages = pages;
    made->input_pages_size = body + 2 * page;
    if (body > 0 && mprotect(pages + page, body, PROT_READ | PROT_WRITE) != 0)
        return FWY_NO_MEMORY;
    uint8_t *const copy =
        pages + page + (self->route == ROUTE_ROOMY_MEMORY ? 0 : body - self->size);
    if (self->size)
        memcpy(copy, self->data, self->size);
    mprotect(pages + page, body, PROT_READ);
    *input = fwy_from_memory(copy, self->size);
    return FWY_OK;
}

static fwy_status open_guarded(const job_comparison *self, job_buffers *made)
{
    made->capacity = self->expected_size;
    if (self->route == ROUTE_ROOMY_MEMORY || self->status != FWY_OK)
        made->capacity += SPARE_ROOM + self->size;
    else if (self->route == ROUTE_SHORT_MEMORY && made->capacity > 0)
        made->capacity--;
    made->lead = GUARD_SIZE + self->seed % MOST_MISALIGNED;
    const size_t size = made->lead + made->capacity + GUARD_SIZE;
    made->guarded = malloc(size);
    if (!made->guarded)
        return FWY_NO_MEMORY;
    memset(made->guarded, GUARD_BYTE, size);
    return fwy_buffer_open_memory(made->guarded + made->lead, made->capacity, &made->output);
}

static bool collect(void *file, const void *data, size_t size)
{
    return fwrite(data, 1, size, file) == size;
}

static fwy_status open_buffer(const case_state *t, buffer_route kind, fwy_buffer **buffer)
{
    return kind == ROUTE_RESIDENT ? fwy_buffer_open_resident(t->engine, buffer)
                                  : fwy_buffer_open(buffer);
}

static fwy_status open_input(const case_state *t, const job_comparison *self, job_buffers *made,
                             fwy_input *input)
{
    if (self->route != ROUTE_LIBRARY && self->route != ROUTE_RESIDENT)
        return fence_input(self, made, input);
    const fwy_status status = open_buffer(t, self->route, &made->input);
    *input = fwy_from_buffer(made->input);
    return status != FWY_OK
               ? status
               : fwy_buffer_assign(made->input, fwy_from_memory(self->data, self->size), NULL);
}

static fwy_status open_output(case_state *t, const job_comparison *self, job_buffers *made)
{
    switch (self->route) {
    case ROUTE_LIBRARY:
    case ROUTE_RESIDENT:
        return open_buffer(t, self->route, &made->output);
    case ROUTE_SINK:
    case ROUTE_STREAM:
        return case_text_open(t, &made->sunk)
                   ? fwy_buffer_open_sink(collect, made->sunk.file, &made->output)
                   : FWY_NO_MEMORY;
    default:
        return open_guarded(self, made);
    }
}

static void release(job_buffers *made)
{
    fwy_buffer_close(made->input);
    fwy_buffer_close(made->output);
    if (made->input_pages)
        munmap(made->input_pages, made->input_pages_size);
    free(made->guarded);
    case_text_close(&made->sunk);
}

/* ---- Running and judging -------------------------------------------------------------------- */

static fwy_status run_stream(const case_state *t, const job_comparison *self, fwy_input input,
                             fwy_buffer *output, const fwy_call *call)
{
    fwy_stream *stream;
    fwy_status status = self->open_stream(t->engine, self->context, &stream);
    rng random = {self->seed};
    size_t done = 0;
    for (int chunk = 1; status == FWY_OK && done < input.size; chunk++) {
        const size_t left = input.size - done;
        const size_t size = chunk < MOST_CHUNKS ? rng_size(&random, left) : left;
        status = fwy_stream_write(stream, fwy_from_memory((const char *)input.data + done, size),
                                  output, call);
        done += size;
    }
    if (status == FWY_OK)
        status = fwy_stream_finish(stream, output, call);
    fwy_stream_close(stream);
    return status;
}

static comparison_verdict judge_guards(job_comparison *self, const job_buffers *made)
{
    for (size_t i = 0; made->guarded && i < GUARD_SIZE; i++) {
        if (made->guarded[made->lead + made->capacity + i] != GUARD_BYTE)
            return wrong(self, "it wrote to byte %zu past the end of its output", i + 1);
        if (made->guarded[made->lead - 1 - i] != GUARD_BYTE)
            return wrong(self, "it wrote to byte %zu before the start of its output", i + 1);
    }
    return VERDICT_RIGHT;
}

static comparison_verdict judge_bytes(job_comparison *self, job_buffers *made)
{
    const void *view = NULL;
    if (made->sunk.file ? fflush(made->sunk.file) != 0
                        : fwy_buffer_view(made->output, &view, NULL) != FWY_OK)
        return wrong(self, "its output cannot be read: %s", fwy_error_message());
    const uint8_t *const got = made->sunk.file ? (const void *)made->sunk.data : view;
    const size_t size = made->sunk.file ? made->sunk.size : fwy_buffer_size(made->output);
    const size_t common = min_u64(size, self->expected_size);
    if (common > 0 && memcmp(got, self->expected, common) != 0) {
        size_t at = 0;
        while (got[at] == self->expected[at])
            at++;
        return wrong(self, "output byte %zu is 0x%02x, not 0x%02x (%zu bytes, expected %zu)", at,
                     got[at], self->expected[at], size, self->expected_size);
    }
    if (size != self->expected_size)
        return wrong(self, "it gave %zu bytes, not %zu", size, self->expected_size);
    return VERDICT_RIGHT;
}

static comparison_verdict judge(const case_state *t, job_comparison *self, job_buffers *made,
                                fwy_status status)
{
    if (judge_guards(self, made) == VERDICT_WRONG)
        return VERDICT_WRONG;
    if (was_declined(t, status))
        return VERDICT_DECLINED;
    const fwy_report_entry *const failure = find_outcome(t, FWY_OUTCOME_FAILED);
    if (failure)
        return wrong(self, "it failed: %s", failure->reason);
    const bool is_short = made->guarded && made->capacity < self->expected_size;
    const fwy_status due = is_short ? FWY_OUTPUT_FULL : self->status;
    /* Bad input may be found only after more output than the caller has room for. */
    if (made->guarded && due == FWY_BAD_INPUT && status == FWY_OUTPUT_FULL)
        return VERDICT_RIGHT;
    if (status != due)
        return wrong(self, "the status is \"%s\", not \"%s\": %s", fwy_status_name(status),
                     fwy_status_name(due), status == FWY_OK ? self->message : fwy_error_message());
    if (status == FWY_BAD_INPUT && self->route != ROUTE_STREAM &&
        strncmp(fwy_error_message(), self->message, sizeof self->message - 1) != 0)
        return wrong(self, "the message is \"%s\", not \"%s\"", fwy_error_message(), self->message);
    return status == FWY_OK ? judge_bytes(self, made) : VERDICT_RIGHT;
}

comparison_verdict comparison_run_on_backend(case_state *t, job_comparison *self)
{
    SCOPED(release) job_buffers made = {0};
    fwy_input input;
    const fwy_call call = case_call(t);
    fwy_status status = open_input(t, self, &made, &input);
    if (status == FWY_OK)
        status = open_output(t, self, &made);
    if (status == FWY_OK && self->route == ROUTE_STREAM)
        status = run_stream(t, self, input, made.output, &call);
    else if (status == FWY_OK)
        status = self->job(t->engine, self->context, input, made.output, &call);
    return judge(t, self, &made, status);
}
