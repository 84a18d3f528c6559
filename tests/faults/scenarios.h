/* Small uses of the library, one for each operation and each way of holding data, whose right
 * answers are known. Any number of threads may play them at once. */
#ifndef FALLWAY_TESTS_FAULTS_SCENARIOS_H
#define FALLWAY_TESTS_FAULTS_SCENARIOS_H

#include <fallway.h>

/* Under this setting each scenario takes several slices. */
#define SCENARIO_SLICES "fallway.slice_size=3K"

typedef struct scenario {
    const char *name;
    /* Puts all that it learns in `answer`, a library buffer. It frees what it takes, even when a
     * call fails. */
    fwy_status (*play)(fwy_engine *engine, fwy_buffer *answer, const fwy_call *call);
    bool has_library; /* which takes over from a failed backend, in place of the reference */
    bool is_large;    /* so that its buffers are shared memory */
} scenario;

/* A setting under which it takes several slices, but few. */
static inline const char *scenario_few_slices(const scenario *played)
{
    return played->is_large ? "fallway.slice_size=96K" : SCENARIO_SLICES;
}

/* Filled by scenarios_start. The first is a plain replace. */
extern scenario scenarios[];
extern size_t scenario_count;

/* Makes the inputs, and has the reference give the answers. */
void scenarios_start(void);
void scenarios_finish(void);

bool scenario_is_right(const scenario *played, fwy_buffer *answer);

/* Whether the inputs are still as they were made. */
bool scenario_inputs_are_intact(void);

/* The input and the rule of the first scenario. */
fwy_input scenario_text(void);
const fwy_rules *scenario_rule(void);

#endif
