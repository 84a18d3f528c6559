/*
 * Figures are stored under the device's identity, which only a probe reveals, yet they are needed
 * to decide whether to probe at all. So a second entry, under this machine and the backend's
 * settings, says which device was there last. If a probe then finds another, the figures change.
 */
#include "dispatch/costs.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "dispatch/engine.h"
#include "support/util.h"

#define COSTS_SCOPE "costs"
#define COSTS_LAYOUT 1
#define IDENTITY_SIZE 288
#define KEY_SIZE 1024

/* A real call speaks for sizes this many doublings from its own. */
#define REACH 1

/* Accidents, such as fresh pages or a busy machine, only ever make a call slower. So an estimate
 * falls to what is seen at once, and rises by at most this factor a call. */
#define FASTEST_RISE 1.25

/* A backend that is passed over is never timed again, so bad luck would bar it for ever. Each time,
 * its estimate sheds this share of what it has above the calibrated figure. */
#define FORGIVENESS 0.02

/* However much a resident job saves on the bus, its kernels take at least this share. */
#define LEAST_KERNEL_SHARE 0.05

typedef struct costs {
    char device[IDENTITY_SIZE]; /* that the figures are for */
    uint64_t probes_seen;
    calibration calibrated;
    curve learnt[OPERATION_COUNT][KNOWN_VARIANTS][2];
    double regret; /* seconds that jobs have lost since it was last running */
} costs;

/* ---- Storage -------------------------------------------------------------------------------- */

static cache_place place_of(const backend *self)
{
    return (cache_place){self->services->settings->cache_dir, self->services->settings->cache_size};
}

/* The settings that speed depends on. `text` has KEY_SIZE bytes. */
static fwy_cache_key key_for(const backend *self, const char *device, char *text)
{
    const backend_settings *const own = self->settings;
    snprintf(text, KEY_SIZE, "%s isolated=%d threads=%u", own->plugin, own->isolated,
             self->services->settings->threads);
    for (size_t i = 0; i < own->plugin_setting_count; i++) {
        const plugin_setting *const setting = &own->plugin_settings[i];
        const size_t used = strlen(text);
        if (!device || strcmp(setting->key, "device") != 0)
            snprintf(text + used, KEY_SIZE - used, " %s=%s", setting->key, setting->value);
    }
    if (!device) {
        const size_t used = strlen(text);
        gethostname(text + used, KEY_SIZE - used - 1);
        text[KEY_SIZE - 1] = '\0';
    }
    return (fwy_cache_key){COSTS_SCOPE, COSTS_LAYOUT, device ? device : "last-seen", text,
                           strlen(text)};
}

/* With `device` NULL, these two load and store the entry that names the device. */
static bool load_entry(const backend *self, const char *device, void *data, size_t size)
{
    char text[KEY_SIZE];
    const fwy_cache_key key = key_for(self, device, text);
    const cache_place place = place_of(self);
    size_t found_size = 0;
    void *const found = cache_load(&place, &key, &found_size);
    const bool is_found = found && found_size == size;
    if (is_found)
        memcpy(data, found, size);
    free(found);
    return is_found;
}

static void store_entry(const backend *self, const char *device, const void *data, size_t size)
{
    char text[KEY_SIZE];
    const fwy_cache_key key = key_for(self, device, text);
    const cache_place place = place_of(self);
    cache_store(&place, &key, data, size);
}

/* The cache hides its troubles, so only reading an entry back shows that it was kept. */
static fwy_status save_entry(const backend *self, const char *device, const void *data, size_t size)
{
    store_entry(self, device, data, size);
    uint8_t kept[sizeof(calibration) + IDENTITY_SIZE];
    const char *const folder = place_of(self).folder;
    if (!folder || (load_entry(self, device, kept, size) && memcmp(kept, data, size) == 0))
        return FWY_OK;
    return fail(FWY_IO_ERROR,
                "cannot save the figures in the cache, %s: it must be a folder that only you can "
                "write to, with room on the disk and under cache_size",
                folder);
}

static void follow_device(backend *self, costs *known)
{
    const fwy_device_info *const found = &self->description.device;
    char device[IDENTITY_SIZE] = {0};
    snprintf(device, sizeof device, "%s %s %s", found->device, found->api, found->driver_version);
    known->probes_seen = self->probes;
    known->regret = 0;
    if (strcmp(device, known->device) == 0)
        return;
    *known = (costs){.probes_seen = self->probes};
    memcpy(known->device, device, sizeof device);
    load_entry(self, device, &known->calibrated, sizeof known->calibrated);
    store_entry(self, NULL, device, sizeof device);
}

/* Takes the backend's lock. Without memory it returns NULL, and routing goes by priority. */
static costs *lock_costs(backend *self)
{
    monitor_lock(&self->monitor);
    if (!record_of(self)->costs) {
        record_of(self)->costs = calloc(1, sizeof *record_of(self)->costs);
        if (!record_of(self)->costs)
            return NULL;
        load_entry(self, NULL, record_of(self)->costs->device, IDENTITY_SIZE);
        record_of(self)->costs->device[IDENTITY_SIZE - 1] = '\0';
        if (record_of(self)->costs->device[0])
            load_entry(self, record_of(self)->costs->device, &record_of(self)->costs->calibrated,
                       sizeof(calibration));
    }
    if (record_of(self)->costs->probes_seen != self->probes && self->description.device.device[0])
        follow_device(self, record_of(self)->costs);
    return record_of(self)->costs;
}

void costs_free(backend *self)
{
    free(record_of(self)->costs);
}

void costs_get_calibration(backend *self, calibration *figures)
{
    const costs *const known = lock_costs(self);
    *figures = known ? known->calibrated : (calibration){0};
    monitor_unlock(&self->monitor);
}

fwy_status costs_save_calibration(backend *self, const calibration *figures)
{
    costs *const known = lock_costs(self);
    fwy_status status =
        known ? save_entry(self, NULL, known->device, IDENTITY_SIZE) : fail_no_memory();
    if (status == FWY_OK && figures) {
        known->calibrated = *figures;
        memset(known->learnt, 0, sizeof known->learnt);
        status = save_entry(self, known->device, figures, sizeof *figures);
    }
    monitor_unlock(&self->monitor);
    return status;
}

/* ---- Predicting and learning ---------------------------------------------------------------- */

static curve *learnt_for(costs *known, const job_shape *job)
{
    return &known->learnt[job->operation][job->variant % KNOWN_VARIANTS][job->resident_bytes > 0];
}

/* For a job like this one, but of `work`. */
static double calibrated_seconds(const costs *known, const job_shape *job, double work)
{
    const curve *const measured = &known->calibrated.curves[job->operation];
    const double whole = curve_at(measured, work);
    if (job->resident_bytes == 0 || known->calibrated.bus_rate == 0)
        return whole;
    const double bytes = (double)job->resident_bytes * work / (double)max_u64(job->work, 1);
    return fmax(whole - bytes / known->calibrated.bus_rate,
                fmax(whole * LEAST_KERNEL_SHARE, curve_at(measured, 0)));
}

static double predicted_seconds(costs *known, const job_shape *job)
{
    const double calibrated = calibrated_seconds(known, job, (double)job->work);
    if (calibrated == 0)
        return curve_at(learnt_for(known, job), (double)job->work);
    const curve_point *const seen = curve_near(learnt_for(known, job), job->work, REACH);
    return seen ? calibrated * seen->seconds / calibrated_seconds(known, job, seen->work)
                : calibrated;
}

prediction costs_predict(backend *self, const job_shape *job)
{
    costs *const known = lock_costs(self);
    prediction predicted = {0};
    if (known)
        predicted.seconds = predicted_seconds(known, job);
    if (known && !self->session) {
        const double start = known->calibrated.start_seconds > 0 ? known->calibrated.start_seconds
                                                                 : self->start_seconds;
        predicted.start_seconds =
            fmax(start + known->calibrated.load_seconds[job->operation] - known->regret, 0);
    }
    monitor_unlock(&self->monitor);
    return predicted;
}

double costs_transfer(backend *self, uint64_t size)
{
    const costs *const known = lock_costs(self);
    const double rate = known ? known->calibrated.bus_rate : 0;
    monitor_unlock(&self->monitor);
    return rate > 0 ? (double)size / rate : 0;
}

void costs_observe(backend *self, const job_shape *job, double seconds, bool is_warm)
{
    costs *const known = lock_costs(self);
    if (known && seconds > 0) {
        const double expected = predicted_seconds(known, job);
        const double highest = is_warm ? expected * FASTEST_RISE : expected;
        curve_set(learnt_for(known, job), job->work,
                  expected > 0 ? fmin(seconds, highest) : seconds);
    }
    monitor_unlock(&self->monitor);
}

void costs_pass_over(backend *self, const job_shape *job, double seconds_there)
{
    costs *const known = lock_costs(self);
    if (known && !self->session)
        known->regret += fmax(seconds_there - predicted_seconds(known, job), 0);
    curve_point *const seen = known ? curve_near(learnt_for(known, job), job->work, REACH) : NULL;
    const double calibrated = seen ? calibrated_seconds(known, job, seen->work) : 0;
    if (seen && calibrated > 0 && seen->seconds > calibrated)
        seen->seconds -= (float)((seen->seconds - calibrated) * FORGIVENESS);
    monitor_unlock(&self->monitor);
}
