/* An application's thread. It performs errands in every way that the library offers, interrupts
 * some, and judges each outcome. */
#ifndef FALLWAY_TESTS_SIMULATION_CALLER_H
#define FALLWAY_TESTS_SIMULATION_CALLER_H

#include "device.h"
#include "errand.h"

#define ERRANDS_PER_WORLD 5

/* What the callers of one seed share. */
typedef struct world {
    engine_plan plan;
    fwy_engine *engine;
    errand errands[ERRANDS_PER_WORLD];
    fwy_buffer *shared_inputs[ERRANDS_PER_WORLD]; /* resident; NULL where that failed */
    uint32_t calls_each;
    uint32_t submit_odds; /* one call in this many is submitted; 0 is none */
    uint64_t longest_pause;
    uint64_t right_answers;
} world;

/* Puts an errand's input in a resident buffer, by steps that leave it on a device with a journal.
 * NULL if that fails, or if a liar may have had a part in it. */
fwy_buffer *caller_make_resident_input(world *shared, const errand *wanted);

/* The body of a fiber, whose argument is the world. */
void *caller_run(void *shared);

#endif
