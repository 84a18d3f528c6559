#include "fallback.h"

#include <stdio.h>

#include "support/util.h"

#define LINES 500000

static const char line[] = "a cat sat down\n";
static const char new_line[] = "a tiger sat down\n";

gpu_trial trial_open(const char *setting)
{
    char backends[64];
    snprintf(backends, sizeof backends, "%s, reference", test_backend());
    const fwy_engine_options options = {
        .struct_size = sizeof options,
        .config_file = "",
        .backends = backends,
        .settings = SETTINGS("fallway.log=off", "fallway.slice_size=1M", "cuda.min_work=0",
                             "cuda.restart_delay=0", "opencl.min_work=0", setting),
    };
    gpu_trial self = {.lines = LINES};
    assert_ok(fwy_engine_open(&options, &self.engine));
    assert_ok(fwy_report_open(&self.report));
    return self;
}

void trial_close(const gpu_trial *self)
{
    fwy_report_close(self->report);
    fwy_engine_close(self->engine);
}

const char *trial_call(const gpu_trial *self)
{
    static char text[LINES][sizeof line];
    static char expected[LINES][sizeof new_line];
    for (size_t index = 0; index < LINES && !text[LINES - 1][0]; index++) {
        memcpy(text[index], line, sizeof line);
        memcpy(expected[index], new_line, sizeof new_line);
    }
    const fwy_input input = fwy_from_memory(text, self->lines * sizeof line);
    fwy_rules *rules;
    fwy_buffer *output;
    assert_ok(fwy_rules_open_list(&(fwy_rule){"cat", 3, "tiger", 5}, 1, NULL, &rules));
    assert_ok(fwy_buffer_open(&output));
    fwy_report_clear(self->report);
    const fwy_call call = {.struct_size = sizeof call, .report = self->report};
    assert_ok(fwy_replace(self->engine, rules, input, NULL, output, &call));
    assert_buffer_equal(output, expected, self->lines * sizeof new_line);
    fwy_buffer_close(output);
    fwy_rules_close(rules);
    return fwy_report_backend(self->report);
}

const fwy_report_entry *trial_find(const gpu_trial *self, fwy_outcome outcome)
{
    const fwy_report_entry *entry;
    for (size_t index = 0; (entry = fwy_report_get(self->report, index)); index++) {
        if (entry->outcome == outcome && strcmp(entry->backend, test_backend()) == 0)
            break;
    }
    return entry;
}

void trial_falls_back(const gpu_trial *self, fwy_outcome outcome, const char *reason)
{
    assert_string_equal(trial_call(self), "reference");
    const fwy_report_entry *const entry = trial_find(self, outcome);
    const fwy_report_entry *const first = fwy_report_get(self->report, 0);
    if (entry)
        assert_contains(entry->reason, reason);
    else
        fail_msg("expected '%s', got '%s': %s", fwy_outcome_name(outcome),
                 fwy_outcome_name(first->outcome), first->reason);
}

fwy_backend_info trial_info(const gpu_trial *self, bool start)
{
    fwy_backend_info info = {.struct_size = sizeof info};
    assert_ok(fwy_engine_backend_info(self->engine, 0, start, &info));
    return info;
}
