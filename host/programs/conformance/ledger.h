/*
 * The suite makes public calls, which do not show what a plugin was asked or how it behaved. So the
 * host loads the *inspector* in its place: a plugin that loads the real one and passes every call
 * on. The *ledger* is the memory that it shares with the suite, from a worker or in process. The
 * suite leaves orders there between calls, and reads what the inspector found.
 */
#ifndef FALLWAY_PROGRAMS_CONFORMANCE_LEDGER_H
#define FALLWAY_PROGRAMS_CONFORMANCE_LEDGER_H

#include <fallway/plugin.h>
#include <limits.h>
#include <stdatomic.h>

#include "support/util.h"

#define INSPECTOR_PLUGIN "check-inspector"

/* The setting that gives the inspector the ledger's file. */
#define LEDGER_OPTION "option.check-ledger"

#define LEDGER_SLOTS (FWY_SLOT_ALIGN + 1)
#define LEDGER_VARIANTS 32
#define LEDGER_MESSAGE_SIZE 512

/* A job of more bytes than this has time to show how it behaves. */
#define HUGE_JOB (16 * MIB)

/* Counts each of the suite's calls once, however many jobs it is cut into. */
typedef struct call_counter {
    _Atomic uint64_t count;
    _Atomic uint64_t latest; /* the number of the call that was counted last */
} call_counter;

typedef struct variant_work {
    call_counter offered;
    call_counter declined;
    call_counter advanced; /* a job got somewhere */
    _Atomic uint64_t bytes_done;
    _Atomic uint64_t bytes_declined;
    _Atomic uint64_t largest_done;
    _Atomic uint64_t cancelled; /* jobs, under cancel_at */
} variant_work;

/* A rule of fwy_host that a job broke. */
typedef enum job_lapse {
    LAPSE_NONE,
    LAPSE_NEVER_ASKS,
    LAPSE_SELDOM_ASKS,
    LAPSE_IGNORES_CANCEL,
    LAPSE_STOPS_LATE,
    LAPSE_SELDOM_REPORTS,
    LAPSE_STAGNANT
} job_lapse;

typedef enum held_resource {
    RESOURCE_HEAP,
    RESOURCE_MAPPINGS,
    RESOURCE_DEVICE_MEMORY,
    RESOURCE_DESCRIPTORS,
    RESOURCE_COUNT
} held_resource;

/* The suite's, which the inspector only reads. */
typedef struct inspector_orders {
    uint64_t call; /* the number of the call under way, or 0 if it is not to be counted */
    uint64_t
        cancel_at;  /* unless 0, each job is cancelled when it has asked this often, and redone */
    bool stalls;    /* hold each huge job up for over a second, to see if it then reports */
    bool keeps_job; /* write each job after the ledger in its file, over the one before */
    bool judges;    /* take one job at a time, and ask the reference about it */
    bool measures_usage; /* fill in `usage` when the host asks for information */
} inspector_orders;

typedef struct ledger {
    char plugin_file[PATH_MAX];
    char reference_file[PATH_MAX];
    inspector_orders orders;

    ComputeBackend *inspector; /* of use only in its own process */
    uint32_t claimed[LEDGER_SLOTS];
    variant_work work[LEDGER_SLOTS][LEDGER_VARIANTS];
    _Atomic uint64_t jobs;
    _Atomic uint64_t jobs_cancelled;
    _Atomic uint32_t latest_slot;
    _Atomic uint32_t latest_variant;

    _Atomic job_lapse lapse; /* the first since the suite cleared it */
    uint64_t lapse_time;     /* in nanoseconds */
    int64_t usage[RESOURCE_COUNT];
    uint64_t kept_size;
    /* What is wrong with the first job that was judged wrong. That job then stays the kept one. */
    char fault[LEDGER_MESSAGE_SIZE];
} ledger;

static inline void raise_to(_Atomic uint64_t *most, uint64_t value)
{
    for (uint64_t seen = *most; seen < value && !atomic_compare_exchange_weak(most, &seen, value);)
        continue;
}

#endif
