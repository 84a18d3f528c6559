/* An engine's state as JSON. Jansson's builders take NULL for a value that could not be made and
 * fail in turn, so running out of memory is checked once for each object. */
#include <jansson.h>
#include <limits.h>

#include "base/bytes.h"
#include "base/error.h"
#include "base/json_text.h"
#include "dispatch/buffer.h"
#include "engine/counters.h"
#include "engine/info.h"
#include "support/util.h"

static json_t *appended(json_t *array, json_t *item)
{
    if (json_array_append_new(array, item) == 0)
        return array;
    json_decref(array);
    return NULL;
}

static json_t *with_member(json_t *object, const char *key, json_t *value)
{
    if (json_object_set_new(object, key, value) == 0)
        return object;
    json_decref(object);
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

static json_t *counters(const fwy_backend_counters *self)
{
    json_t *object = json_object();
    for (const counter_name *name = counter_names; name->member; name++)
        object =
            with_member(object, name->member, json_integer((json_int_t)counter_value(self, name)));
    json_t *fallbacks = json_object();
    for (size_t outcome = 0; outcome < COUNT_OF(fallback_names); outcome++)
        if (fallback_names[outcome])
            fallbacks = with_member(fallbacks, fallback_names[outcome],
                                    json_integer((json_int_t)self->fallbacks[outcome]));
    return with_member(object, "fallbacks", fallbacks);
}

static json_t *counters_by_operation(const backend_status *status)
{
    json_t *object = json_object();
    for (fwy_operation operation = 0; operation < OPERATION_COUNT; operation++)
        object = with_member(object, fwy_operation_name(operation),
                             counters(&status->by_operation[operation]));
    return object;
}

static json_t *backend_json(const backend_status *status)
{
    const fwy_backend_info *const info = &status->info;
    // clang-format off
    return json_pack("{so sb sb sb ss so so sb si so so so so so so sI sI so so so}",
        "name", json_text(info->name),
        "available", (int)info->available,
        "probed", (int)info->probed,
        "required", (int)info->required,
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
        "counters", counters(&status->total),
        "operations", counters_by_operation(status));
    // clang-format on
}

static fwy_status describe(fwy_engine *engine, bool start, json_t **whole)
{
    call call;
    TRY(call_begin(&call, engine, NULL));
    SCOPED(bytes_free) bytes statuses = {0};
    TRY(info_gather(&call, start, &statuses));
    json_auto_t *backends = json_array();
    for (size_t at = 0; at < statuses.size; at += sizeof(backend_status))
        backends = appended(backends, backend_json((const backend_status *)(statuses.data + at)));
    const settings *const configured = call_settings(&call);
    json_t *folders = json_array();
    for (size_t i = 0; i < configured->plugin_folder_count; i++)
        folders = appended(folders, json_text(configured->plugin_folders[i]));
    const char *const file = configured->file;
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
