#include "gpu/tuning.h"

#include <stdlib.h>

#include "support/util.h"

#define CACHE_SCOPE "gpu-tuning"
#define CACHE_LAYOUT 1

static fwy_cache_key key_of(const gpu_tuning *self, const gpu_tunable *tunable)
{
    return (fwy_cache_key){CACHE_SCOPE, CACHE_LAYOUT, self->device->identity, tunable->name,
                           strlen(tunable->name)};
}

/* A stored value that is no longer among the choices is ignored. */
static uint64_t load_value(const gpu_tuning *self, const gpu_tunable *tunable)
{
    const fwy_cache_key key = key_of(self, tunable);
    size_t size = 0;
    void *const entry = self->host->cache_load(self->host, &key, &size);
    const uint64_t stored = entry && size == sizeof stored ? load_u64(entry) : 0;
    free(entry);
    for (size_t index = 0; stored != 0 && index < GPU_MAX_CHOICES; index++) {
        if (tunable->choices[index] == stored)
            return stored;
    }
    return tunable->choices[0];
}

uint64_t gpu_choices_get(gpu_choices *self, const gpu_tunable *tunable)
{
    gpu_tuning *const tuning = self->tuning;
    uint64_t chosen = tunable->choices[0];
    pthread_mutex_lock(&tuning->lock);
    for (size_t index = 0; index < GPU_MAX_TUNABLES; index++) {
        gpu_tuned_value *const each = &tuning->values[index];
        if (!each->tunable)
            *each = (gpu_tuned_value){tunable, load_value(tuning, tunable)};
        if (each->tunable != tunable)
            continue;
        if (self->values[index] == 0)
            self->values[index] = each->value;
        chosen = self->values[index];
        break;
    }
    pthread_mutex_unlock(&tuning->lock);
    return chosen;
}

gpu_tuned_value gpu_tuning_get(gpu_tuning *self, size_t index)
{
    pthread_mutex_lock(&self->lock);
    const gpu_tuned_value found = self->values[index];
    pthread_mutex_unlock(&self->lock);
    return found;
}

void gpu_tuning_store(gpu_tuning *self, size_t index, uint64_t value, uint64_t retune_size)
{
    pthread_mutex_lock(&self->lock);
    gpu_tuned_value *const tuned = &self->values[index];
    const fwy_cache_key key = key_of(self, tuned->tunable);
    tuned->value = value;
    tuned->retune_size = retune_size;
    pthread_mutex_unlock(&self->lock);
    self->host->cache_store(self->host, &key, &value, sizeof value);
}

void gpu_tuning_reset(gpu_tuning *self, size_t index)
{
    pthread_mutex_lock(&self->lock);
    gpu_tuned_value *const tuned = &self->values[index];
    const fwy_cache_key key = key_of(self, tuned->tunable);
    tuned->value = tuned->tunable->choices[0];
    pthread_mutex_unlock(&self->lock);
    self->host->cache_store(self->host, &key, NULL, 0);
}
