#include "dispatch/lineup.h"

#include <stdlib.h>

#include "dispatch/costs.h"
#include "dispatch/engine.h"
#include "support/util.h"

static const backend_settings checker_settings = {REFERENCE_PLUGIN, REFERENCE_PLUGIN};

/* ---- Opening -------------------------------------------------------------------------------- */

static fwy_status find_account(fwy_engine *engine, const char *name, size_t *index)
{
    for (*index = 0; *index < engine->account_count; ++*index)
        if (strcmp(engine->accounts[*index].name, name) == 0)
            return FWY_OK;
    if (*index == MAX_DEVICES)
        return fail(FWY_BAD_CONFIG, "an engine can have at most %d names of backends in its life",
                    MAX_DEVICES);
    COPY_TEXT(engine->accounts[*index].name, name);
    engine->account_count++;
    return FWY_OK;
}

static size_t place_of_device(const settings *all, size_t section, size_t device)
{
    return device == 0 ? section : all->backends[section].other_devices + device - 1;
}

static fwy_status make_section(fwy_engine *engine, lineup *self, size_t section, backend **first)
{
    const settings *const all = &self->settings;
    const size_t count = 1 + all->backends[section].other_device_count;
    size_t accounts[MAX_SECTION_DEVICES];
    for (size_t i = 0; i < count; i++)
        TRY(find_account(engine, all->backends[place_of_device(all, section, i)].name,
                         &accounts[i]));
    backend_record *const records = calloc(count, sizeof *records);
    if (!records)
        return fail_no_memory();
    for (size_t i = 0; i < count; i++) {
        backend_init(&records[i].backend, &self->services,
                     &all->backends[place_of_device(all, section, i)],
                     &engine->accounts[accounts[i]].history);
        records[i].bit = UINT64_C(1) << accounts[i];
    }
    *first = &records->backend;
    return FWY_OK;
}

static bool still_serves(const lineup *self, const backend *earlier, const backend_settings *wanted)
{
    return settings_agree_on(earlier->services->settings, earlier->settings, &self->settings,
                             wanted);
}

static fwy_status add_section(fwy_engine *engine, lineup *self, size_t section)
{
    backend *first = NULL;
    for (size_t i = 0; self->previous && i < self->previous->settings.backend_count; i++)
        if (still_serves(self, self->previous->backends[i], &self->settings.backends[section]))
            first = self->previous->backends[i];
    if (!first)
        TRY(make_section(engine, self, section, &first));
    for (size_t i = 0; section_device(first, i); i++)
        self->backends[place_of_device(&self->settings, section, i)] = section_device(first, i);
    return FWY_OK;
}

static fwy_status add_checker(fwy_engine *engine, lineup *self)
{
    if (self->previous && still_serves(self, self->previous->checker, &checker_settings)) {
        self->checker = self->previous->checker;
        return FWY_OK;
    }
    backend_record *const record = calloc(1, sizeof *record);
    if (!record)
        return fail_no_memory();
    self->checker = &record->backend;
    backend_init(self->checker, &self->services, &checker_settings,
                 &engine->checker_account.history);
    return FWY_OK;
}

fwy_status lineup_open(fwy_engine *engine, settings *loaded, lineup *previous, lineup **opened)
{
    lineup *const self = calloc(1, sizeof *self);
    if (!self) {
        settings_free(loaded);
        return fail_no_memory();
    }
    self->settings = *loaded;
    self->services = (backend_services){&self->settings, &engine->logger, &engine->pool};
    self->previous = previous;
    fwy_status status = add_checker(engine, self);
    for (size_t i = 0; status == FWY_OK && i < self->settings.backend_count; i++)
        status = add_section(engine, self, i);
    if (status == FWY_OK)
        *opened = self;
    else
        lineup_close(self);
    return status;
}

/* ---- The backends that a lineup made -------------------------------------------------------- */

/* The first device of each section that it made, and then the checker; NULL past the last. */
static backend *next_own_section(const lineup *self, size_t *position)
{
    const size_t count = self->settings.backend_count;
    while (*position <= count) {
        backend *const first = *position < count ? self->backends[*position] : self->checker;
        ++*position;
        if (first && lineup_made(self, first))
            return first;
    }
    return NULL;
}

static void visit_devices(backend *first, void (*visit)(backend *device))
{
    for (size_t i = 0; section_device(first, i); i++)
        visit(section_device(first, i));
}

void lineup_close(lineup *self)
{
    backend *first;
    for (size_t position = 0; (first = next_own_section(self, &position));) {
        visit_devices(first, backend_destroy);
        visit_devices(first, costs_free);
        free(record_of(first));
    }
    settings_free(&self->settings);
    free(self);
}

static void adopt_device(backend *device)
{
    backend_adopt(device);
    memset(record_of(device)->tests_under_way, 0, sizeof record_of(device)->tests_under_way);
}

void lineup_adopt(lineup *self)
{
    backend *first;
    for (size_t position = 0; (first = next_own_section(self, &position));)
        visit_devices(first, adopt_device);
}

static bool has_section(const lineup *self, const backend *first)
{
    for (size_t i = 0; i < self->settings.backend_count; i++)
        if (self->backends[i] == first)
            return true;
    return first == self->checker;
}

void lineup_take_over(const lineup *self)
{
    backend *first;
    for (const lineup *earlier = self->previous; earlier; earlier = earlier->previous)
        for (size_t position = 0; (first = next_own_section(earlier, &position));)
            if (!has_section(self, first))
                visit_devices(first, backend_set_aside);
}

backend *lineup_backend_at(const lineup *self, size_t index)
{
    for (size_t i = 0; i < self->settings.device_count; i++) {
        backend *const each = self->backends[i];
        if ((each->settings->device_index == 0 || each->is_present) && index-- == 0)
            return each;
    }
    return NULL;
}
