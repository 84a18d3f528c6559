#include "programs/conformance/inspector/evidence.h"

#include <stdlib.h>

#include "os/file.h"
#include "programs/conformance/job_file.h"
#include "programs/conformance/slots.h"

void evidence_open(job_evidence *self, const fwy_job *job)
{
    *self = (job_evidence){*job, job};
    self->job.inputs = memcpy(self->inputs, job->inputs, job->input_count * sizeof(fwy_span));
    self->job.outputs = memcpy(self->outputs, job->outputs, job->output_count * sizeof(fwy_span));
}

void evidence_close(job_evidence *self)
{
    for (size_t i = 0; i < COUNT_OF(self->fetched); i++)
        free(self->fetched[i].data);
}

bool evidence_fetch(job_evidence *self, bool is_output, ComputeBackend *backend,
                    const fwy_resident_table *table)
{
    fwy_span *const span = is_output ? self->outputs : self->inputs;
    const fwy_span resident = *span;
    if (!resident.buffer->resident)
        return true;
    fwy_memory *const copy = &self->fetched[is_output];
    *copy = (fwy_memory){malloc(span->length + 1), span->length, .flags = FWY_MEMORY_WRITABLE};
    *span = (fwy_span){copy, 0, span->length};
    return copy->data && backend_copy(backend, table, &self->job, resident, *span) == FWY_JOB_OK;
}

typedef struct file_cursor {
    int file;
    uint64_t size;
    bool has_failed;
} file_cursor;

static void put(file_cursor *self, const void *data, uint64_t size)
{
    self->has_failed |=
        size > 0 && !os_file_write_at(self->file, data, size, (off_t)(sizeof(ledger) + self->size));
    self->size += size;
}

static void put_spans(file_cursor *out, const fwy_span *spans, uint32_t count)
{
    for (const fwy_span *span = spans; span < spans + count; span++) {
        const job_file_span record = {
            span->length, ((uintptr_t)span->buffer->data + span->offset) % JOB_FILE_ALIGNMENT,
            (span->buffer->flags & FWY_MEMORY_PREPARED) != 0, span->buffer->resident != 0};
        put(out, &record, sizeof record);
    }
}

uint64_t evidence_write(const job_evidence *self, fwy_slot slot, int ledger_file)
{
    const fwy_job *const job = self->original;
    job_file_header header = {.version = JOB_FILE_VERSION,
                              .slot = slot,
                              .variant = job->variant,
                              .is_last = job->is_last,
                              .input_count = job->input_count,
                              .output_count = job->output_count,
                              .params_size = job->params_size};
    memcpy(header.magic, JOB_FILE_MAGIC, sizeof header.magic);
    memcpy(header.state, job->state, sizeof header.state);
    file_cursor out = {ledger_file};
    put(&out, &header, sizeof header);
    put_spans(&out, job->inputs, job->input_count);
    put_spans(&out, job->outputs, job->output_count);
    put(&out, job->params, job->params_size);
    for (uint32_t i = 0; i < job->input_count; i++)
        put(&out, fwy_span_data(&self->inputs[i]), self->inputs[i].length);
    return out.has_failed ? 0 : out.size;
}
