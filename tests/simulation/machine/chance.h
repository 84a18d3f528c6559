/* The seed of a simulation, the faults that it draws, and how a failure is reported. */
#ifndef FALLWAY_TESTS_SIMULATION_MACHINE_CHANCE_H
#define FALLWAY_TESTS_SIMULATION_MACHINE_CHANCE_H

#include "base/error.h"
#include "programs/conformance/random.h"

typedef enum mishap {
    /* Of the machine. */
    MISHAP_SHORTAGE, /* of host memory, descriptors, threads or processes */
    MISHAP_KILL,     /* of a worker, between any two steps */

    /* Of a call into a plugin. */
    MISHAP_CRASH,
    MISHAP_HANG,
    MISHAP_ERROR,
    MISHAP_DEVICE_FULL,
    MISHAP_REFUSAL,    /* it declines, rejects good input, or gives up unasked */
    MISHAP_COMPILING,  /* for a long time, deaf to cancelling */
    MISHAP_IMPOSSIBLE, /* an answer that the host can tell is wrong */
    MISHAP_LIE,        /* one that it cannot */

    /* Of a caller. */
    MISHAP_CANCEL,
    MISHAP_DEADLINE,
    MISHAP_SINK_FAILURE,

    MISHAP_COUNT
} mishap;

extern const char *const mishap_names[MISHAP_COUNT];

typedef struct chance_state {
    rng random;                    /* the only source of variety */
    uint32_t odds[MISHAP_COUNT];   /* one in this many; 0 is never */
    uint64_t struck[MISHAP_COUNT]; /* since the seed began */
    bool is_traced;
} chance_state;

extern chance_state chance;

/* Starts again from `seed`, with no faults. `replay` is the command that does the same. */
void chance_begin(uint64_t seed, const char *replay);

static inline uint64_t draw_below(uint64_t limit)
{
    return rng_below(&chance.random, limit);
}

static inline uint64_t draw_between(uint64_t least, uint64_t most)
{
    return rng_between(&chance.random, least, most);
}

/* From 0 to `most`, with every order of magnitude as likely. */
static inline uint64_t draw_size(uint64_t most)
{
    return rng_size(&chance.random, most);
}

/* Never, if `chances` is 0. */
static inline bool draw_one_in(uint64_t chances)
{
    return chances > 0 && rng_one_in(&chance.random, chances);
}

/* Draws whether it happens now, and counts it if so. */
bool mishap_strikes(mishap kind);

/* Counts one that was drawn earlier. */
void mishap_count(mishap kind);

/* Prints a line with the time and the fiber, if the run is traced. */
void trace(const char *format, ...) PRINTF_LIKE(1);

/* Ends the program, and says how to replay the seed. */
_Noreturn void violation(const char *format, ...) PRINTF_LIKE(1);

#define ENSURE(condition, ...) ((condition) ? (void)0 : violation(__VA_ARGS__))
#define ENSURE_OK(call) ENSURE((call) == FWY_OK, "%s: %s", #call, fwy_error_message())

#endif
