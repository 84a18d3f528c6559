#include "answers.h"

#include <dlfcn.h>
#include <fallway/plugin/align.h>
#include <fallway/plugin/replace.h>
#include <fallway/plugin/tokenize.h>
#include <limits.h>

#include "machine/machine.h"

void *__real_dlopen(const char *file, int flags);
void *__real_dlsym(void *library, const char *symbol);
fwy_status __real_settings_find_plugin(const settings *self, const char *plugin, char *path,
                                       size_t path_size);

static const fwy_plugin *reference_entry;

void job_copy_init(job_copy *self, const fwy_job *original)
{
    self->job = *original;
    self->job.inputs =
        memcpy(self->inputs, original->inputs, original->input_count * sizeof(fwy_span));
    self->job.outputs =
        memcpy(self->outputs, original->outputs, original->output_count * sizeof(fwy_span));
}

/* ---- The reference -------------------------------------------------------------------------- */

void answers_load_reference(const settings *configured)
{
    if (reference_entry)
        return;
    char path[PATH_MAX];
    ENSURE_OK(__real_settings_find_plugin(configured, REFERENCE_PLUGIN, path, sizeof path));
    void *const library = __real_dlopen(path, RTLD_NOW);
    ENSURE(library, "%s", dlerror());
    reference_entry = __real_dlsym(library, FWY_PLUGIN_SYMBOL);
}

static void run_in_turn(const fwy_host *host, uint64_t count, fwy_loop_body *body, void *context)
{
    (void)host;
    for (uint64_t index = 0; index < count; index++)
        body(context, index, 0);
}

static void ignore_progress(const fwy_job *job, uint64_t done, uint64_t total)
{
    (void)job, (void)done, (void)total;
}

static bool is_never_cancelled(const fwy_job *job)
{
    (void)job;
    return false;
}

/* Its host never gives way to another fiber, so no worker dies while the reference holds memory. */
ComputeBackend *answers_probe_reference(void)
{
    static const fwy_host host = {sizeof host, .threads = 1, .parallel_for = run_in_turn,
                                  .progress = ignore_progress, .cancelled = is_never_cancelled};
    ComputeBackend *probed;
    fwy_reason reason;
    ENSURE(reference_entry->probe(&host, &probed, &reason) == FWY_JOB_OK, "%s", reason.message);
    return probed;
}

fwy_job_status answer_whole(ComputeBackend *reference, fwy_slot slot, const fwy_job *job,
                            fwy_job_result *result)
{
    fwy_operation_fn *const slots[] = {reference->replace, reference->tokenize,
                                       reference->decompress_tiles, reference->align};
    *result = (fwy_job_result){sizeof *result};
    return slots[slot](reference, job, result);
}

/* ---- Stopping early ------------------------------------------------------------------------- */

static void shorten_text(job_copy *part)
{
    const fwy_tokenize_params *const params = part->job.params;
    fwy_span *const text = &part->inputs[FWY_TOKENIZE_IN_TEXT];
    fwy_span *const ends = &part->inputs[FWY_TOKENIZE_IN_ENDS];
    const uint64_t *const end = fwy_span_data(ends);
    text->length = draw_between(1, text->length);
    while (ends->length > 0 && end[ends->length / sizeof *end - 1] - params->origin > text->length)
        ends->length -= sizeof *end;
    part->job.is_last = false;
}

fwy_job_status answer_part(ComputeBackend *reference, fwy_slot slot, const fwy_job *job,
                           fwy_job_result *result)
{
    job_copy part;
    job_copy_init(&part, job);
    fwy_replace_character_params params; /* the longer kind */
    if (slot == FWY_SLOT_TOKENIZE) {
        shorten_text(&part);
    } else if (slot == FWY_SLOT_REPLACE && job->variant == FWY_REPLACE_SEQUENCE) {
        part.outputs[0].length = min_u64(job->outputs[0].length, draw_below(job->inputs[0].length));
    } else if (slot == FWY_SLOT_REPLACE) {
        memcpy(&params, job->params, job->params_size);
        params.pass.stop = draw_between(1, params.pass.stop);
        params.pass.first = min_u64(params.pass.first, params.pass.stop);
        part.job.params = &params;
    }
    const fwy_job_status status = answer_whole(reference, slot, &part.job, result);
    return status == FWY_JOB_OK && result->consumed > 0
               ? status
               : answer_whole(reference, slot, job, result);
}

/* ---- Wrong answers -------------------------------------------------------------------------- */

void answer_spoil(fwy_slot slot, const fwy_job *job, fwy_job_result *result)
{
    const uint64_t output = draw_below(job->output_count + 1);
    const bool may_take_nothing =
        (slot == FWY_SLOT_REPLACE && job->variant == FWY_REPLACE_SEQUENCE) ||
        (slot == FWY_SLOT_TOKENIZE &&
         (job->variant == FWY_TOKENIZE_SURVEY || job->variant == FWY_TOKENIZE_EDIT));
    if (!may_take_nothing && draw_one_in(4))
        *result = (fwy_job_result){sizeof *result};
    else if (output < job->output_count)
        result->produced[output] = job->outputs[output].length + 1;
    else
        result->consumed = job->inputs[0].length + 1;
}

bool answer_falsify(fwy_slot slot, const fwy_job *job, const fwy_job_result *result)
{
    const uint32_t output = slot == FWY_SLOT_ALIGN ? FWY_ALIGN_OUT_RESULTS : 0;
    if (result->produced[output] == 0)
        return false;
    /* Of an alignment, only the first number is a score. */
    const uint64_t place = slot == FWY_SLOT_ALIGN ? 0 : draw_below(result->produced[output]);
    ((uint8_t *)fwy_span_data(&job->outputs[output]))[place] ^= 1;
    return true;
}
