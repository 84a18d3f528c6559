#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "device.h"
#include "dispatch/task.h"

#define MOST_SETTINGS 48

typedef struct setting_list {
    size_t count;
    char texts[MOST_SETTINGS][64];
    const char *pointers[MOST_SETTINGS + 1];
} setting_list;

static engine_plan *current;
static device_model reference;

/* The library is linked to copies of its operations' classes, which can be changed. */
extern const operation_class __real_replace_operation, __real_tokenize_operation,
    __real_tiles_operation, __real_align_operation;
operation_class __wrap_replace_operation, __wrap_tokenize_operation, __wrap_tiles_operation,
    __wrap_align_operation;

static operation_class with_least_work(operation_class changed, uint64_t least_work)
{
    changed.least_work = least_work ? least_work : changed.least_work;
    return changed;
}

PRINTF_LIKE(2) static void add(setting_list *list, const char *format, ...)
{
    char *const text = list->texts[list->count];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof list->texts[0], format, arguments);
    va_end(arguments);
    list->pointers[list->count++] = text;
    trace("%s", text);
}

static void add_section(setting_list *list, const engine_plan *plan, char name)
{
    const device_model *const model = &plan->models[name - 'a'];
    trace("%c: %u of %" PRIu64 " B/s, memory %" PRIu64 "%s%s", name, model->count, model->speed,
          model->memory, model->is_concurrent ? ", concurrent" : "",
          model->has_resident ? ", resident" : "");
    add(list, "%c.option.model=%c", name, name);
    add(list, "%c.isolation=%s", name, model->is_isolated ? "process" : "none");
    add(list, "%c.min_work=%" PRIu64, name, model->floor);
    add(list, "%c.min_vram=0", name);
    add(list, "%c.self_test=%s", name, plan->skips_self_tests ? "off" : "on");
    add(list, "%c.timeout=%ums", name, plan->timeout);
    add(list, "%c.startup_timeout=%ums", name, 3 * plan->timeout);
    add(list, "%c.idle_timeout=%ums", name, plan->idle_timeout);
    add(list, "%c.restart_delay=%ums", name, plan->restart_delay);
    if (model->count > 1)
        add(list, "%c.device=all", name);
}

/* The log is where an application hears first that a backend is retired. */
static void read_log(void *context, fwy_log_level level, const char *message)
{
    (void)context, (void)level;
    trace("log: %s", message);
    if (!strstr(message, " is retired: "))
        return;
    const size_t index = message[1] == '.' ? strtoul(message + 2, NULL, 10) : 0;
    device_history *const retired = &plan_find_model(message)->devices[index];
    ENSURE(retired->has_lied, "an honest backend is blamed: %s", message);
    retired->retired_at = fiber_time();
}

fwy_engine *plan_open_engine(engine_plan *plan)
{
    current = plan;
    reference = (device_model){1, .speed = 20 * MIB, .is_concurrent = true};
    __wrap_replace_operation = with_least_work(__real_replace_operation, plan->least_work);
    __wrap_tokenize_operation = with_least_work(__real_tokenize_operation, plan->least_work);
    __wrap_tiles_operation = with_least_work(__real_tiles_operation, plan->least_work);
    __wrap_align_operation = with_least_work(__real_align_operation, plan->least_work);

    setting_list list = {0};
    add(&list, "fallway.threads=1");
    add(&list, "fallway.cache_dir=off");
    add(&list, "fallway.log=%s", chance.is_traced ? "info" : "warn");
    add(&list, "fallway.policy=%s", plan->policy ? plan->policy : "priority");
    add(&list, "fallway.verify=%s", plan->verify ? plan->verify : "off");
    add(&list, "fallway.slice_size=%" PRIu64, plan->slice_size);
    add(&list, "reference.self_test=off");
    char backends[32] = "";
    char *end = backends;
    for (size_t i = 0; i < plan->model_count; i++) {
        add_section(&list, plan, (char)('a' + i));
        end += sprintf(end, "%c,", (char)('a' + i));
    }
    if (plan->lists_reference)
        end += sprintf(end, "reference,");
    end[-1] = '\0';
    trace("backends: %s", backends);

    const fwy_engine_options options = {sizeof options, "", backends, list.pointers, read_log};
    fwy_engine *engine;
    ENSURE_OK(fwy_engine_open(&options, &engine));
    return engine;
}

device_model *plan_find_model(const char *name)
{
    const size_t index = name ? (size_t)(*name - 'a') : MOST_MODELS;
    return index < MOST_MODELS ? &current->models[index] : &reference;
}
