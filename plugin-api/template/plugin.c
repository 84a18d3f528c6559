/*
 * A complete Fallway plugin, to copy. It does one variant of each operation, on the CPU; the host
 * gives every other job to the next backend. Delete the operations that you do not want.
 *
 *     cmake -S . -B build && cmake --build build && fallway check build/acme.so
 */
#include <fallway/plugin/align.h>
#include <fallway/plugin/replace.h>
#include <fallway/plugin/tiles.h>
#include <fallway/plugin/tokenize.h>
#include <stdio.h>
#include <stdlib.h>

#include "acme.h"

fwy_job_status acme_explain(fwy_reason *reason, fwy_job_status status, const char *message)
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
    info->variants[FWY_SLOT_TOKENIZE] = FWY_VARIANT_BIT(FWY_TOKENIZE_GREEDY);
    info->variants[FWY_SLOT_DECOMPRESS_TILES] = FWY_VARIANT_BIT(FWY_TILES_LZ4);
    info->variants[FWY_SLOT_ALIGN] = FWY_VARIANT_BIT(FWY_ALIGN_PAIRS);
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
        return acme_explain(reason, FWY_JOB_FAILED, "out of memory");
    backend->table = (ComputeBackend){
        .struct_size = sizeof(ComputeBackend),
        .name = "acme",
        .info = acme_info,
        .replace = acme_replace,
        .tokenize = acme_tokenize,
        .decompress_tiles = acme_decompress_tiles,
        .align = acme_align,
        .release = acme_release,
    };
    backend->host = host;
    snprintf(backend->label, sizeof backend->label, "%s", label ? label : "Acme accelerator");
    *found = &backend->table;
    return FWY_JOB_OK;
}

const fwy_plugin fwy_plugin_entry = {FWY_ABI_MAJOR, FWY_ABI_MINOR, acme_probe};
