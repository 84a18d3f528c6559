/* What a test tells the faulty plugin, and learns from it. It is a mapped file, so that it reaches
 * the plugin in any process and outlasts every crash. */
#ifndef FALLWAY_TESTS_FAULTS_LEDGER_H
#define FALLWAY_TESTS_FAULTS_LEDGER_H

#include <stdatomic.h>
#include <stdint.h>

typedef enum fault {
    FAULT_NONE,
    /* Any call can suffer these. */
    FAULT_SEGFAULT,
    FAULT_ABORT,
    FAULT_EXIT,
    FAULT_KILL,
    FAULT_HANG,
    /* These need a call that returns a status. */
    FAULT_ERROR,
    FAULT_NO_MEMORY,
    FAULT_DECLINE,
    FAULT_REJECT,   /* calls good input bad */
    FAULT_GIVE_UP,  /* says that it was cancelled */
    FAULT_NONSENSE, /* returns no known status */
    /* These need a job. */
    FAULT_OVERCLAIM, /* claims more than the buffer holds */
    FAULT_SCRIBBLE,  /* on its input */
    FAULT_STALL,     /* succeeds at nothing */
    FAULT_OVERRUN,   /* writes a byte past its output */
    FAULT_WRONG,     /* changes both ends of its answer */
    FAULT_BLAME,     /* calls a good tile damaged */
    FAULT_SLOW,      /* takes its time, but shows progress and can be cancelled */
    FAULT_BUSY_HANG, /* reports the same progress for ever */
    FAULT_COMPILE,   /* prepares, deaf to cancelling, until the ledger says that it is done */
    FAULT_COUNT
} fault;

static const char *const fault_names[FAULT_COUNT] = {
    "none",      "segfault", "abort",  "exit",    "kill",     "hang",      "error",
    "no-memory", "decline",  "reject", "give-up", "nonsense", "overclaim", "scribble",
    "stall",     "overrun",  "wrong",  "blame",   "slow",     "busy-hang", "compile"};

typedef struct ledger {
    /* The plan. Calls of every kind count from 1, through all of the backend's lives. */
    _Atomic fault fault;
    _Atomic uint64_t first_call; /* the first to suffer it */
    _Atomic uint64_t period;     /* it recurs after this many calls; 0 is never */
    atomic_bool spares_probe;
    _Atomic uint64_t slow_milliseconds;
    atomic_bool holds_probe;       /* a probe does not return while this is set */
    atomic_bool has_compiled;      /* ends FAULT_COMPILE */
    _Atomic uint64_t total_memory; /* of its pretended device; 0 for a backend with none */
    _Atomic uint64_t free_memory;
    _Atomic unsigned model;
    void (*during_job)(void); /* optional, and only for a plugin in the test's own process */

    /* What happened. */
    _Atomic uint64_t calls;
    _Atomic uint64_t faults;
    _Atomic uint64_t last_fault_time; /* on CLOCK_MONOTONIC, in nanoseconds */
    _Atomic uint64_t probes;
    _Atomic uint64_t releases;
    _Atomic uint64_t jobs;
    _Atomic uint64_t forgets;
    _Atomic uint64_t resident_bytes;
    _Atomic int pid;
} ledger;

#endif
