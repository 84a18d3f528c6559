/*
 * A complete Fallway plugin, to copy. It does one variant of one operation, on the CPU; the host
 * gives every other job to the next backend.
 *
 *     cmake -S . -B build && cmake --build build && fallway check build/acme.so
 */
#include <fallway/plugin.h>
#include <fallway/plugin/replace.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BYTES_BETWEEN_REPORTS 4096

/* All state lives here, since a plugin may be probed for several devices or engines at once. */
typedef struct acme_backend {
    ComputeBackend table; /* first, so that a pointer to it is a pointer to the whole */
    const fwy_host *host;
    char label[64];
} acme_backend;

static fwy_job_status explain(fwy_reason *reason, fwy_job_status status, const char *message)
{
    snprintf(reason->message, sizeof reason->message, "%s", message);
    return status;
}

static fwy_job_status acme_info(ComputeBackend *self, fwy_device_info *info, fwy_reason *reason)
{
    (void)reason;
    const acme_backend *const backend = (const acme_backend *)self;
    snprintf(info->device, sizeof info->device, "%s", backend->label);
    snprintf(info->vendor, sizeof info->vendor, "Acme");
    info->flags = FWY_BACKEND_CONCURRENT;
    info->variants[FWY_SLOT_REPLACE] = FWY_VARIANT_BIT(FWY_REPLACE_LITERAL);
    return FWY_JOB_OK;
}

/* fallway/plugin/replace.h says what this must do. */
static fwy_job_status acme_replace(ComputeBackend *self, const fwy_job *job, fwy_job_result *result)
{
    const fwy_host *const host = ((const acme_backend *)self)->host;
    const fwy_replace_params *const params = job->params;
    const fwy_replace_table *const table = fwy_span_data(&job->inputs[FWY_REPLACE_IN_TABLE]);
    const fwy_replace_rule *const rule = fwy_replace_rules(table);
    const uint8_t *const pattern = fwy_replace_string(table, rule->pattern_offset);
    const uint8_t *const replacement = fwy_replace_string(table, rule->replacement_offset);
    const uint8_t *const text = fwy_span_data(&job->inputs[FWY_REPLACE_IN_TEXT]);
    const uint64_t length = job->inputs[FWY_REPLACE_IN_TEXT].length;
    uint8_t *const output = fwy_span_data(&job->outputs[FWY_REPLACE_OUT_TEXT]);
    const uint64_t room = job->outputs[FWY_REPLACE_OUT_TEXT].length;
    const bool writes = !(params->flags & FWY_REPLACE_COUNT_ONLY);

    uint64_t at = 0;
    uint64_t written = 0;
    for (uint64_t next_report = 0; at < params->stop;) {
        if (at >= next_report) {
            next_report = at + BYTES_BETWEEN_REPORTS;
            host->progress(job, at, params->stop);
            if (host->cancelled(job))
                return explain(&result->reason, FWY_JOB_CANCELLED, "cancelled");
        }
        const bool matches = at >= params->first && rule->pattern_length <= length - at &&
                             memcmp(text + at, pattern, rule->pattern_length) == 0;
        if (writes) {
            const uint64_t size = matches ? rule->replacement_length : 1;
            if (size > room - written)
                break; /* a full output is a normal stop: the host offers the rest again */
            memcpy(output + written, matches ? replacement : text + at, size);
            written += size;
        }
        if (matches) {
            result->state[FWY_REPLACE_STATE_MATCHES]++;
            result->state[FWY_REPLACE_STATE_LAST] = at;
        }
        at += matches ? rule->pattern_length : 1;
    }

    result->consumed = at;
    result->produced[FWY_REPLACE_OUT_TEXT] = written;
    if (job->output_count > FWY_REPLACE_OUT_COUNTS) {
        uint64_t *const counts = fwy_span_data(&job->outputs[FWY_REPLACE_OUT_COUNTS]);
        counts[0] = result->state[FWY_REPLACE_STATE_MATCHES];
        result->produced[FWY_REPLACE_OUT_COUNTS] = sizeof *counts;
    }
    return FWY_JOB_OK;
}

static void acme_release(ComputeBackend *self)
{
    free(self);
}

static fwy_job_status acme_probe(const fwy_host *host, ComputeBackend **found, fwy_reason *reason)
{
    /* Ask for every option first: the host takes any other in the ini file for a misspelling. */
    const char *const label = host->setting(host, "option.label");

    /* Look for the device here. Without one, return FWY_JOB_DECLINED with a reason and a remedy. */

    acme_backend *const backend = calloc(1, sizeof *backend);
    if (!backend)
        return explain(reason, FWY_JOB_FAILED, "out of memory");
    backend->table = (ComputeBackend){
        .struct_size = sizeof(ComputeBackend),
        .name = "acme",
        .info = acme_info,
        .replace = acme_replace,
        .release = acme_release,
    };
    backend->host = host;
    snprintf(backend->label, sizeof backend->label, "%s", label ? label : "Acme accelerator");
    *found = &backend->table;
    return FWY_JOB_OK;
}

const fwy_plugin fwy_plugin_entry = {FWY_ABI_MAJOR, FWY_ABI_MINOR, acme_probe};
