/* A plugin of ABI 1.0 with all four slots and both optional tables. Its probe fails unless the
 * host's services are where that ABI has them. */
#include <fallway/plugin/align.h>
#include <fallway/plugin/replace.h>
#include <fallway/plugin/tiles.h>
#include <fallway/plugin/tokenize.h>

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "operations.h"

#define DEVICE_MEMORY (UINT64_C(4) << 30)

static fwy_job_status describe(ComputeBackend *self, fwy_device_info *info, fwy_reason *reason)
{
    (void)self, (void)reason;
    snprintf(info->device, sizeof info->device, "Version 1 device");
    info->total_memory = info->free_memory = DEVICE_MEMORY;
    info->variants[FWY_SLOT_REPLACE] =
        FWY_VARIANT_BIT(FWY_REPLACE_LITERAL) | FWY_VARIANT_BIT(FWY_REPLACE_SET);
    info->variants[FWY_SLOT_TOKENIZE] = FWY_VARIANT_BIT(FWY_TOKENIZE_GREEDY);
    info->variants[FWY_SLOT_DECOMPRESS_TILES] = FWY_VARIANT_BIT(FWY_TILES_CRUSH_V1);
    info->variants[FWY_SLOT_ALIGN] = FWY_VARIANT_BIT(FWY_ALIGN_PAIRS);
    return FWY_JOB_OK;
}

static fwy_job_status allocate(ComputeBackend *self, uint64_t size, uint64_t *handle,
                               fwy_reason *reason)
{
    (void)self, (void)reason;
    *handle = (uintptr_t)malloc(size);
    return *handle ? FWY_JOB_OK : FWY_JOB_NO_MEMORY;
}

static void free_resident(ComputeBackend *self, uint64_t handle)
{
    (void)self;
    free((void *)(uintptr_t)handle); // NOLINT(performance-no-int-to-ptr)
}

static fwy_job_status copy(ComputeBackend *self, const fwy_job *job, fwy_job_result *result)
{
    (void)self;
    result->consumed = result->produced[0] = job->inputs[0].length;
    memcpy(bytes_of(&job->outputs[0]), bytes_of(&job->inputs[0]), result->consumed);
    return FWY_JOB_OK;
}

static void forget(ComputeBackend *self, uint64_t identity)
{
    (void)self, (void)identity;
}

static const void *extension(ComputeBackend *self, const char *name, uint32_t revision)
{
    (void)self;
    static const fwy_resident_table resident = {allocate, free_resident, copy};
    static const fwy_retain_table retain = {forget};
    if (strcmp(name, FWY_RESIDENT_TABLE) == 0 && revision == FWY_RESIDENT_REVISION)
        return &resident;
    return strcmp(name, FWY_RETAIN_TABLE) == 0 && revision == FWY_RETAIN_REVISION ? &retain : NULL;
}

static void release(ComputeBackend *self)
{
    free(self);
}

static void add_index(void *sum, uint64_t index, uint32_t lane)
{
    (void)lane;
    *(_Atomic uint64_t *)sum += index;
}

static bool services_work(const fwy_host *host)
{
    _Atomic uint64_t sum = 0;
    host->parallel_for(host, 5, add_index, &sum);

    const fwy_cache_key key = {"v1-plugin", 1, "Version 1 device", "key", 3};
    host->cache_store(host, &key, "value", sizeof "value");
    size_t size = 0;
    char *const kept = host->cache_load(host, &key, &size);
    const bool was_kept = kept && size == sizeof "value" && strcmp(kept, "value") == 0;
    free(kept);
    return host->abi_major == FWY_ABI_MAJOR && host->threads > 0 && sum == 10 && was_kept;
}

static fwy_job_status probe(const fwy_host *host, ComputeBackend **found, fwy_reason *reason)
{
    const char *const greeting = host->setting(host, "option.greeting");
    if (greeting)
        host->log(host, FWY_PLUGIN_LOG_WARN, greeting);
    v1_backend *const backend = services_work(host) ? malloc(sizeof *backend) : NULL;
    if (!backend) {
        snprintf(reason->message, sizeof reason->message, "a service of the host did not work");
        return FWY_JOB_FAILED;
    }
    *backend = (v1_backend){{sizeof(ComputeBackend), "v1", describe, v1_replace, v1_tokenize,
                             v1_decompress_tiles, v1_align, release, extension},
                            host};
    *found = &backend->table;
    return FWY_JOB_OK;
}

const fwy_plugin fwy_plugin_entry = {FWY_ABI_MAJOR, FWY_ABI_MINOR, probe};
