/* Stand-in devices, and engines made of them. Every plugin that the library loads is a stand-in,
 * the reference included. Each takes virtual time, has the real reference plugin do its computing,
 * suffers the faults that the seed draws, and checks that the host keeps to the plugin ABI. */
#ifndef FALLWAY_TESTS_SIMULATION_DEVICE_H
#define FALLWAY_TESTS_SIMULATION_DEVICE_H

#include <fallway/plugin.h>

#include "machine/machine.h"

#define MOST_MODELS 3
#define MOST_MODEL_DEVICES 8

/* What has become of one device, through all its restarts. */
typedef struct device_history {
    uint64_t bytes_done;
    uint64_t bytes_staged; /* of a local backend's output */
    uint64_t first_job_at; /* self-tests aside */
    uint64_t last_job_at;
    uint32_t resident_buffers;
    bool has_lied;
    uint64_t retired_at; /* 0 if it is not */
} device_history;

/* A section of the configuration. The one with index 0 is called "a", and so on. */
typedef struct device_model {
    uint32_t count; /* more than 1 is `device = all` */
    uint64_t speed; /* bytes of input a second */
    uint64_t latency;
    uint64_t start_time;
    uint64_t memory; /* the most input that a job may have; 0 for a backend with no device */
    uint64_t floor;
    uint32_t lacked_variants; /* a bit for each, in every operation */
    uint32_t card;            /* two sections with the same number are two ways to one device */
    bool is_isolated;
    bool is_concurrent;
    bool has_resident;
    bool stops_early;
    bool is_faulty;
    bool may_lie;
    device_history devices[MOST_MODEL_DEVICES];
} device_model;

/* The settings of one engine. */
typedef struct engine_plan {
    device_model models[MOST_MODELS];
    size_t model_count;
    bool lists_reference; /* last */
    bool skips_self_tests;
    const char *policy;
    const char *verify;
    uint64_t slice_size;
    uint64_t least_work; /* if not 0, that of every operation, so that small slices are timed */
    /* In milliseconds. */
    uint32_t timeout;
    uint32_t idle_timeout;
    uint32_t restart_delay;
} engine_plan;

/* Only one is open at a time, and its devices keep their histories in the plan. */
fwy_engine *plan_open_engine(engine_plan *plan);

/* The model of that name in the open engine; the reference's if there is none. */
device_model *plan_find_model(const char *name);

/* How many probes have not been matched by a release or a death. */
uint32_t device_open_count(void);

#endif
