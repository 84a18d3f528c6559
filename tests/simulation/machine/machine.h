/*
 * A simulated Linux. The files in this folder define the functions of host/os, and the linker
 * wraps those few of the C library that the host calls itself. So the library and its worker run
 * unchanged, and each process's memory and descriptors are known and can be taken from it.
 */
#ifndef FALLWAY_TESTS_SIMULATION_MACHINE_MACHINE_H
#define FALLWAY_TESTS_SIMULATION_MACHINE_MACHINE_H

#include "chance.h"
#include "fiber.h"

#define MOST_PROCESSES 128

/* Starts the definition of what the linker puts in a function's place. */
#define WRAP(type, name, parameters) \
    type __real_##name parameters;   \
    type __wrap_##name parameters;   \
    type __wrap_##name parameters

/* ---- processes.c ---------------------------------------------------------------------------- */

/* A step at which a worker may also be killed. */
void machine_step(void);

/* Ends the calling worker at once. */
_Noreturn void machine_crash(void);

/* What outlives a killed worker's threads, sometimes by seconds. */
typedef struct machine_driver {
    void (*transfer)(struct machine_driver *self); /* writes what its jobs had under way */
    void (*close)(struct machine_driver *self);    /* just before the worker's memory goes */
} machine_driver;

/* For the calling worker. NULL is none. */
void machine_set_driver(machine_driver *driver);

/* What the application holds. */
typedef struct machine_usage {
    uint32_t fibers;
    uint32_t workers;
    size_t blocks;
    size_t descriptors;
    size_t mappings;
} machine_usage;

machine_usage machine_measure(void);

/* ---- threads.c ------------------------------------------------------------------------------ */

/* Over all processes. */
void machine_limit_threads(uint32_t most);

/* ---- heap.c --------------------------------------------------------------------------------- */

/* A malloc that no shortage strikes. */
void *heap_allocate(size_t size);

size_t heap_block_count(int owner);
void heap_free_all(int owner);

/* ---- files.c -------------------------------------------------------------------------------- */

/* Whether the calling process has that memory mapped, and if asked, may write to it. */
bool files_are_mapped(const void *data, uint64_t size, bool must_be_writable);

/* Whether poll would say so of an event's descriptor. */
bool files_is_readable(int fd);

/* The most shared memory that there has been since the reset. */
uint64_t files_peak(void);
void files_reset_peak(void);

size_t files_descriptor_count(int owner);
size_t files_mapping_count(int owner);
void files_inherit(int child, int child_fd, int fd);
void files_close_all(int owner);

#endif
