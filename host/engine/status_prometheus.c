/* An engine's state in Prometheus's text format, version 0.0.4. Every counter is there from the
 * start, so that its first increase can be seen. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/json_text.h"
#include "dispatch/buffer.h"
#include "engine/counters.h"
#include "engine/info.h"

#define LABELS(...) ((const char *const[]){__VA_ARGS__, NULL})

typedef struct exposition {
    FILE *file;
    const backend_status *backends;
    const backend_status *end;
    const char *metric; /* whose samples are being written */
    bool lacks_memory;
} exposition;

#define FOR_EACH_BACKEND(each, self) \
    for (const backend_status *(each) = (self)->backends; (each) < (self)->end; (each)++)

static void begin_metric(exposition *self, const char *name, const char *type, const char *help)
{
    self->metric = name;
    fprintf(self->file, "# HELP fallway_%s %s\n# TYPE fallway_%s %s\n", name, help, name, type);
}

/* As in JSON, a value must be UTF-8. */
static void write_label_value(exposition *self, const char *value)
{
    json_auto_t *valid = json_text(value);
    self->lacks_memory |= !valid;
    for (const char *c = valid ? json_string_value(valid) : ""; *c; c++) {
        if (strchr("\\\"\n", *c))
            fputc('\\', self->file);
        fputc(*c == '\n' ? 'n' : *c, self->file);
    }
}

/* `labels` has names and values in turn. */
static void write_series(exposition *self, const char *const *labels)
{
    fprintf(self->file, "fallway_%s", self->metric);
    for (const char *const *label = labels; *label; label += 2) {
        fprintf(self->file, "%c%s=\"", label == labels ? '{' : ',', label[0]);
        write_label_value(self, label[1]);
        fputc('"', self->file);
    }
    fputs("} ", self->file);
}

static void write_sample(exposition *self, const char *const *labels, uint64_t value)
{
    write_series(self, labels);
    fprintf(self->file, "%" PRIu64 "\n", value);
}

/* Seconds are written as two integers, since the application's locale may have a decimal comma. */
static void write_counter(exposition *self, const char *const *labels, const counter_name *name,
                          const fwy_backend_counters *counters)
{
    const uint64_t value = counter_value(counters, name);
    if (name->offset != offsetof(fwy_backend_counters, nanoseconds)) {
        write_sample(self, labels, value);
        return;
    }
    write_series(self, labels);
    fprintf(self->file, "%" PRIu64 ".%09" PRIu64 "\n", value / SECOND, value % SECOND);
}

static void write_states(exposition *self)
{
    begin_metric(self, "backend_available", "gauge",
                 "1 if the backend works, 0 if it does not. Absent until it has been probed.");
    FOR_EACH_BACKEND(each, self)
    if (each->info.probed)
        write_sample(self, LABELS("backend", each->info.name), each->info.available);

    begin_metric(self, "backend_healthy", "gauge",
                 "1 if the backend passed its latest health check. Absent until it has had one.");
    FOR_EACH_BACKEND(each, self)
    if (each->health != HEALTH_UNCHECKED)
        write_sample(self, LABELS("backend", each->info.name), each->health == HEALTH_PASSED);

    begin_metric(self, "backend_required", "gauge", "1 if the backend has required = on.");
    FOR_EACH_BACKEND(each, self)
    write_sample(self, LABELS("backend", each->info.name), each->info.required);

    begin_metric(self, "backend_state", "gauge", "1 for the state that the backend is in.");
    FOR_EACH_BACKEND(each, self)
    for (fwy_backend_state state = 0; fwy_backend_state_name(state); state++)
        write_sample(self,
                     LABELS("backend", each->info.name, "state", fwy_backend_state_name(state)),
                     each->info.state == state);

    begin_metric(self, "backend_info", "gauge", "The device that the backend found.");
    FOR_EACH_BACKEND(each, self)
    if (*each->info.device)
        write_sample(self,
                     LABELS("backend", each->info.name, "device", each->info.device, "api",
                            each->info.api, "driver_version", each->info.driver_version),
                     1);
}

static void write_counters(exposition *self, const counter_name *name)
{
    begin_metric(self, name->metric, "counter", name->help);
    FOR_EACH_BACKEND(each, self)
    {
        if (!name->is_by_operation)
            write_counter(self, LABELS("backend", each->info.name), name, &each->total);
        for (fwy_operation i = 0; name->is_by_operation && i < OPERATION_COUNT; i++)
            write_counter(self,
                          LABELS("backend", each->info.name, "operation", fwy_operation_name(i)),
                          name, &each->by_operation[i]);
    }
}

static void write_fallbacks(exposition *self)
{
    begin_metric(self, "fallbacks_total", "counter", "Jobs that the backend did not finish.");
    FOR_EACH_BACKEND(each, self)
    for (fwy_operation i = 0; i < OPERATION_COUNT; i++)
        for (size_t outcome = 0; outcome < COUNT_OF(fallback_names); outcome++)
            if (fallback_names[outcome])
                write_sample(self,
                             LABELS("backend", each->info.name, "operation", fwy_operation_name(i),
                                    "reason", fallback_names[outcome]),
                             each->by_operation[i].fallbacks[outcome]);
}

static void write_all(exposition *self)
{
    begin_metric(self, "build_info", "gauge", "The version of the library.");
    write_sample(self, LABELS("version", fwy_version()), 1);
    write_states(self);
    for (const counter_name *name = counter_names; name->member; name++)
        write_counters(self, name);
    write_fallbacks(self);
}

fwy_status fwy_engine_status_prometheus(fwy_engine *engine, bool start, fwy_buffer *output)
{
    REQUIRE(output);
    buffer_clear(output);
    call call;
    TRY(call_begin(&call, engine, NULL));
    SCOPED(bytes_free) bytes statuses = {0};
    TRY(info_gather(&call, start, &statuses));

    char *text = NULL;
    size_t size = 0;
    exposition self = {open_memstream(&text, &size), (const backend_status *)statuses.data,
                       (const backend_status *)(statuses.data + statuses.size)};
    if (!self.file)
        return fail_no_memory();
    write_all(&self);
    self.lacks_memory |= ferror(self.file) != 0;
    self.lacks_memory |= fclose(self.file) != 0;
    const fwy_status status = self.lacks_memory
                                  ? fail_no_memory()
                                  : fwy_buffer_assign(output, fwy_from_memory(text, size), NULL);
    free(text);
    return status;
}
