#include "dispatch/report.h"

#include <stdlib.h>

#include "base/error.h"
#include "config/settings.h"
#include "support/util.h"

/* Enough for every backend to have two outcomes in every operation. Later ones are left out. */
#define MOST_ENTRIES (2 * MAX_BACKENDS * OPERATION_COUNT)

typedef struct stored_entry {
    fwy_report_entry entry;
    char backend[BACKEND_NAME_SIZE];
    char reason[REPORT_REASON_SIZE];
} stored_entry;

struct fwy_report {
    size_t count;
    const char *latest_backend;
    stored_entry entries[MOST_ENTRIES];
};

const char *fwy_outcome_name(fwy_outcome outcome)
{
    static const char *const names[] = {
        [FWY_OUTCOME_RAN] = "ran",
        [FWY_OUTCOME_UNAVAILABLE] = "unavailable",
        [FWY_OUTCOME_LOW_VRAM] = "too little VRAM",
        [FWY_OUTCOME_PASSED_OVER] = "passed over",
        [FWY_OUTCOME_DECLINED] = "declined",
        [FWY_OUTCOME_OUT_OF_MEMORY] = "out of memory",
        [FWY_OUTCOME_FAILED] = "failed",
        [FWY_OUTCOME_RESTING] = "resting",
        [FWY_OUTCOME_NOTE] = "note",
    };
    return (size_t)outcome < COUNT_OF(names) ? names[outcome] : NULL;
}

fwy_status fwy_report_open(fwy_report **report)
{
    REQUIRE(report);
    *report = malloc(sizeof **report);
    fwy_report_clear(*report);
    return *report ? FWY_OK : fail_no_memory();
}

void fwy_report_close(fwy_report *report)
{
    free(report);
}

void fwy_report_clear(fwy_report *report)
{
    if (!report)
        return;
    report->count = 0;
    report->latest_backend = NULL;
}

const fwy_report_entry *fwy_report_get(const fwy_report *report, size_t index)
{
    return report && index < report->count ? &report->entries[index].entry : NULL;
}

const char *fwy_report_backend(const fwy_report *report)
{
    return report ? report->latest_backend : NULL;
}

static bool repeats(const fwy_report_entry *entry, const fwy_report_entry *earlier)
{
    return entry->outcome == earlier->outcome && entry->operation == earlier->operation &&
           strcmp(entry->backend, earlier->backend) == 0 &&
           (entry->outcome != FWY_OUTCOME_NOTE || strcmp(entry->reason, earlier->reason) == 0);
}

void report_add(fwy_report *self, const fwy_report_entry *entry)
{
    if (!self)
        return;
    size_t index = 0;
    while (index < self->count && !repeats(entry, &self->entries[index].entry))
        index++;
    if (index == MOST_ENTRIES)
        return;

    stored_entry *const stored = &self->entries[index];
    if (index == self->count) {
        self->count++;
        COPY_TEXT(stored->backend, entry->backend);
        COPY_TEXT(stored->reason, entry->reason);
        stored->entry =
            (fwy_report_entry){stored->backend, entry->operation, entry->outcome, stored->reason};
    }
    stored->entry.work += entry->work;
    stored->entry.seconds += entry->seconds;
    if (entry->outcome == FWY_OUTCOME_RAN)
        self->latest_backend = stored->backend;
}

void report_take(fwy_report *self, fwy_report *other)
{
    const fwy_report_entry *entry;
    for (size_t i = 0; (entry = fwy_report_get(other, i)); i++)
        report_add(self, entry);
    fwy_report_clear(other);
}
