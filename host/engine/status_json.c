/* An engine's state as JSON. Jansson's builders take NULL for a value that could not be made and
 * fail in turn, so running out of memory is checked once for each object. */
#include <jansson.h>
#include <limits.h>

#include "base/bytes.h"
#include "base/error.h"
#include "base/json_text.h"
#include "dispatch/buffer.h"
#include "support/util.h"

static json_t *appended(json_t *array, json_t *item)
{
    if (json_array_append_new(array, item) == 0)
        return array;
    json_decref(array);
    return NULL;
}

static json_t *words(const char *list)
{
    json_t *array = json_array();
    while (*(list += strspn(list, " "))) {
        char word[128];
        const size_t length = strcspn(list, " ");
        copy_text(word, min_u64(sizeof word, length + 1), list);
        array = appended(array, json_text(word));
        list += length;
    }
    return array;
}

static json_t *fallbacks(const fwy_backend_counters *counters)
{
    const uint64_t *const by = counters->fallbacks;
    // clang-format off
    return json_pack("{sI sI sI sI sI sI sI}",
        "unavailable", (json_int_t)by[FWY_OUTCOME_UNAVAILABLE],
        "low_vram", (json_int_t)by[FWY_OUTCOME_LOW_VRAM],
        "passed_over", (json_int_t)by[FWY_OUTCOME_PASSED_OVER],
        "declined", (json_int_t)by[FWY_OUTCOME_DECLINED],
        "out_of_memory", (json_int_t)by[FWY_OUTCOME_OUT_OF_MEMORY],
        "failed", (json_int_t)by[FWY_OUTCOME_FAILED],
        "resting", (json_int_t)by[FWY_OUTCOME_RESTING]);
}

static json_t *counters(const fwy_backend_counters *self)
{
    return json_pack("{sI sI sI sI sI sI sI so}",
        "calls", (json_int_t)self->calls,
        "bytes_in", (json_int_t)self->bytes_in,
        "bytes_out", (json_int_t)self->bytes_out,
        "bytes_uploaded", (json_int_t)self->bytes_uploaded,
        "bytes_downloaded", (json_int_t)self->bytes_downloaded,
        "nanoseconds", (json_int_t)self->nanoseconds,
        "restarts", (json_int_t)self->restarts,
        "fallbacks", fallbacks(self));
}

static json_t *backend_json(const fwy_backend_info *info, const fwy_backend_counters *counted)
{
    return json_pack("{so sb ss so so sb si so so so so so so sI sI so so}",
        "name", json_text(info->name),
        "available", info->state == FWY_BACKEND_RUNNING || info->state == FWY_BACKEND_IDLE,
        "state", fwy_backend_state_name(info->state),
        "reason", json_text(info->reason),
        "remedy", json_text(info->remedy),
        "isolated", (int)info->isolated,
        "worker_pid", (int)info->worker_pid,
        "plugin_file", json_text(info->plugin_file),
        "device", json_text(info->device),
        "vendor", json_text(info->vendor),
        "api", json_text(info->api),
        "driver_version", json_text(info->driver_version),
        "cpu_features", words(info->cpu_features),
        "total_memory", (json_int_t)info->total_memory,
        "free_memory", (json_int_t)info->free_memory,
        "abilities", words(info->abilities),
        "counters", counters(counted));
    // clang-format on
}

static fwy_status describe(fwy_engine *engine, bool start, json_t **whole)
{
    json_auto_t *backends = json_array();
    for (size_t i = 0; i < fwy_engine_backend_count(engine); i++) {
        fwy_backend_info info = {.struct_size = sizeof info};
        fwy_backend_counters counted = {.struct_size = sizeof counted};
        TRY(fwy_engine_backend_info(engine, i, start, &info));
        TRY(fwy_engine_backend_counters(engine, i, &counted));
        backends = appended(backends, backend_json(&info, &counted));
    }
    json_t *folders = json_array();
    const char *folder;
    for (size_t i = 0; (folder = fwy_engine_plugin_folder(engine, i)); i++)
        folders = appended(folders, json_text(folder));
    const char *const file = fwy_engine_config_file(engine);
    *whole = json_pack("{ss so so sO}", "version", fwy_version(), "config_file",
                       file ? json_text(file) : json_null(), "plugin_folders", folders, "backends",
                       backends);
    return *whole ? FWY_OK : fail_no_memory();
}

fwy_status fwy_engine_status_json(fwy_engine *engine, bool start, fwy_buffer *output)
{
    REQUIRE(output);
    buffer_clear(output);
    REQUIRE(engine);
    json_auto_t *whole = NULL;
    TRY(describe(engine, start, &whole));
    const size_t size = json_dumpb(whole, NULL, 0, JSON_INDENT(2));
    SCOPED(bytes_free) bytes dump = {0};
    TRY(bytes_reserve(&dump, size + 1));
    if (size == 0 || json_dumpb(whole, (char *)dump.data, size, JSON_INDENT(2)) != size)
        return fail_no_memory();
    dump.data[size] = '\n';
    return fwy_buffer_assign(output, fwy_from_memory(dump.data, size + 1), NULL);
}
