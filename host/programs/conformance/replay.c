#include "programs/conformance/replay.h"

#include <libdeflate.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "programs/conformance/job_file.h"
#include "programs/conformance/slots.h"
#include "support/scoped.h"

#define MAX_SPANS (FWY_JOB_MAX_INPUTS + FWY_JOB_MAX_OUTPUTS)
#define MAX_PARAMS_SIZE 256
#define LONGEST_SPAN (64 * GIB)
#define GUARD_SIZE 256
#define GUARD_BYTE 0xA5

#define explain(message, status, ...) (snprintf(message, LEDGER_MESSAGE_SIZE, __VA_ARGS__), status)

typedef struct saved_job {
    job_file_header header;
    job_file_span spans[MAX_SPANS];
    uint32_t span_count;
    _Alignas(8) uint8_t params[MAX_PARAMS_SIZE];
    const uint8_t *contents; /* of the inputs, one after another */
} saved_job;

/* A span in pages of its own, with an unreadable one on each side. */
typedef struct fenced_span {
    uint8_t *pages;
    size_t pages_size;
    fwy_memory memory;
    fwy_span span;
} fenced_span;

typedef struct job_replay {
    fwy_engine *engine;
    ComputeBackend *backend;
    const fwy_resident_table *resident;
    fenced_span fenced[MAX_SPANS];
    fwy_memory on_device[MAX_SPANS];
    fwy_span spans[MAX_SPANS];
    fwy_job job;
} job_replay;

/* ---- Reading -------------------------------------------------------------------------------- */

static bool read_body(const uint8_t *next, const uint8_t *end, saved_job *saved)
{
    const job_file_header *const header = &saved->header;
    if (header->slot >= LEDGER_SLOTS || header->variant >= LEDGER_VARIANTS ||
        header->input_count - 1 >= FWY_JOB_MAX_INPUTS ||
        header->output_count - 1 >= FWY_JOB_MAX_OUTPUTS || header->params_size > MAX_PARAMS_SIZE)
        return false;
    saved->span_count = header->input_count + header->output_count;
    const size_t spans_size = saved->span_count * sizeof *saved->spans;
    if (spans_size + header->params_size > (size_t)(end - next))
        return false;
    memcpy(saved->spans, next, spans_size);
    memcpy(saved->params, next + spans_size, header->params_size);
    saved->contents = next + spans_size + header->params_size;
    uint64_t contents_size = 0;
    for (uint32_t i = 0; i < saved->span_count; i++) {
        if (saved->spans[i].length > LONGEST_SPAN ||
            saved->spans[i].misalignment >= JOB_FILE_ALIGNMENT)
            return false;
        contents_size += i < header->input_count ? saved->spans[i].length : 0;
    }
    return contents_size == (uint64_t)(end - saved->contents);
}

static fwy_status read_job(const uint8_t *file, size_t size, saved_job *saved, char *message)
{
    job_file_header *const header = &saved->header;
    if (size > 0)
        memcpy(header, file, min_u64(size, sizeof *header));
    if (memcmp(header->magic, JOB_FILE_MAGIC, sizeof header->magic) != 0)
        return explain(message, FWY_BAD_INPUT, "this is not a job that --save-failures wrote");
    if (header->version > JOB_FILE_VERSION)
        return explain(message, FWY_BAD_INPUT,
                       "this job's format is version %u, and this Fallway reads up to %u",
                       header->version, JOB_FILE_VERSION);
    const size_t body = size - sizeof(uint32_t);
    if (body < sizeof *header || load_u32(file + body) != libdeflate_crc32(0, file, body) ||
        !read_body(file + sizeof *header, file + body, saved))
        return explain(message, FWY_BAD_INPUT, "the saved job is damaged or cut short");
    return FWY_OK;
}

/* ---- Laying it out -------------------------------------------------------------------------- */

/* An input, which has `contents`, ends as near the fence as its alignment allows. An output has
 * guard bytes round it. */
static bool fence(fenced_span *self, job_file_span saved, const uint8_t *contents)
{
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    const size_t guard = contents ? 0 : GUARD_SIZE;
    const size_t used = round_up(saved.misalignment + saved.length, JOB_FILE_ALIGNMENT) + guard;
    const size_t body = round_up(guard + used, page);
    uint8_t *const pages =
        mmap(NULL, body + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        return false;
    self->pages = pages;
    self->pages_size = body + 2 * page;
    self->memory = (fwy_memory){pages + page + body - used, saved.misalignment + saved.length,
                                .flags = contents ? 0 : FWY_MEMORY_WRITABLE};
    if (saved.is_prepared) {
        self->memory.flags |= FWY_MEMORY_PREPARED;
        self->memory.identity = (uintptr_t)pages;
    }
    self->span = (fwy_span){&self->memory, saved.misalignment, saved.length};
    if (mprotect(pages + page, body, PROT_READ | PROT_WRITE) != 0)
        return false;
    memset(pages + page, GUARD_BYTE, body);
    if (!contents)
        return true;
    memcpy(fwy_span_data(&self->span), contents, saved.length);
    return mprotect(pages + page, body, PROT_READ) == 0;
}

static bool move_to_device(job_replay *self, uint32_t index, bool is_input)
{
    const fenced_span *const fenced = &self->fenced[index];
    fwy_memory *const memory = &self->on_device[index];
    *memory = (fwy_memory){.size = max_u64(fenced->memory.size, 1), .flags = fenced->memory.flags};
    self->spans[index].buffer = memory;
    fwy_reason ignored;
    return self->resident->allocate(self->backend, memory->size, &memory->resident, &ignored) ==
               FWY_JOB_OK &&
           (!is_input || backend_copy(self->backend, self->resident, &self->job, fenced->span,
                                      self->spans[index]) == FWY_JOB_OK);
}

static bool lay_out(job_replay *self, const saved_job *saved)
{
    const job_file_header *const header = &saved->header;
    self->job = (fwy_job){.struct_size = sizeof self->job,
                          .variant = header->variant,
                          .params = saved->params,
                          .params_size = (uint32_t)header->params_size,
                          .is_last = header->is_last,
                          .inputs = self->spans,
                          .outputs = self->spans + header->input_count,
                          .input_count = header->input_count,
                          .output_count = header->output_count};
    memcpy(self->job.state, header->state, sizeof header->state);
    const uint8_t *contents = saved->contents;
    for (uint32_t i = 0; i < saved->span_count; i++) {
        const bool is_input = i < header->input_count;
        if (!fence(&self->fenced[i], saved->spans[i], is_input ? contents : NULL))
            return false;
        contents += is_input ? saved->spans[i].length : 0;
        self->spans[i] = self->fenced[i].span;
        if (saved->spans[i].is_resident && self->resident && !move_to_device(self, i, is_input))
            return false;
    }
    return true;
}

/* Releasing the backend frees what is on its device. */
static void replay_close(job_replay *self)
{
    fwy_engine_close(self->engine);
    for (size_t i = 0; i < MAX_SPANS && self->fenced[i].pages; i++)
        munmap(self->fenced[i].pages, self->fenced[i].pages_size);
}

/* ---- Running it ----------------------------------------------------------------------------- */

static fwy_status check_guards(const job_replay *self, char *message)
{
    for (uint32_t output = 0; output < self->job.output_count; output++) {
        const fwy_span *const span = &self->fenced[self->job.input_count + output].span;
        const uint8_t *const start = fwy_span_data(span);
        for (ptrdiff_t i = 0; i < GUARD_SIZE; i++) {
            const bool is_past = start[span->length + i] != GUARD_BYTE;
            if (is_past || start[-1 - i] != GUARD_BYTE)
                return explain(message, FWY_WRONG_ANSWER, "it wrote to byte %td %s of output %u",
                               i + 1, is_past ? "past the end" : "before the start", output);
        }
    }
    return FWY_OK;
}

static void print_job(const saved_job *saved)
{
    const job_file_header *const header = &saved->header;
    printf("  %s, variant %u", fwy_operation_name(header->slot), header->variant);
    for (uint32_t i = 0; i < saved->span_count; i++)
        printf("%s %zu",
               i == 0                     ? "; bytes of input"
               : i == header->input_count ? "; of output"
                                          : ",",
               (size_t)saved->spans[i].length);
    printf("\n");
    fflush(stdout);
}

fwy_status replay_saved_job(inspection *inspected, const void *file, size_t size,
                            char message[LEDGER_MESSAGE_SIZE])
{
    saved_job saved = {0};
    fwy_status status = read_job(file, size, &saved, message);
    if (status != FWY_OK)
        return status;
    ledger *const book = inspected->ledger;
    const char *const name = inspected->backend.name;
    SCOPED(replay_close) job_replay self = {0};
    if (inspection_meet(inspected) != START_RUNNING ||
        inspection_start(inspected, false, NULL, &self.engine) != START_RUNNING)
        return explain(message, FWY_NO_BACKEND, "%s did not start", name);
    printf("%s on %s, in process\n", name, inspected->plain.device);
    print_job(&saved);
    if (!(book->claimed[saved.header.slot] & FWY_VARIANT_BIT(saved.header.variant)))
        return explain(message, FWY_NO_BACKEND, "%s does not claim this variant", name);

    self.backend = book->inspector;
    self.resident =
        self.backend->extension(self.backend, FWY_RESIDENT_TABLE, FWY_RESIDENT_REVISION);
    if (!lay_out(&self, &saved))
        return explain(message, FWY_NO_MEMORY, "there is no memory for the job");
    book->orders.judges = true;
    fwy_job_result result = {.struct_size = sizeof result};
    const fwy_job_status answer =
        backend_slot(self.backend, saved.header.slot)(self.backend, &self.job, &result);
    if (*book->fault)
        return explain(message, FWY_WRONG_ANSWER, "%s", book->fault);
    status = check_guards(&self, message);
    if (status == FWY_OK && answer != FWY_JOB_OK && answer != FWY_JOB_BAD_INPUT)
        return explain(message, FWY_NO_BACKEND, "%s did not run the job: %.*s", name,
                       (int)sizeof result.reason.message, result.reason.message);
    return status;
}
