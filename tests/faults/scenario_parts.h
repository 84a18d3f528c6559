/* What the scenarios of every operation share. */
#ifndef FALLWAY_TESTS_FAULTS_SCENARIO_PARTS_H
#define FALLWAY_TESTS_FAULTS_SCENARIO_PARTS_H

#include "faults/scenarios.h"
#include "support/support.h"

/* Enough for a library buffer to be shared memory. */
#define TEXT_SIZE (270 * KIB)
/* Enough for two slices, and no more, since each scenario is played thousands of times. */
#define SHORT_TEXT_SIZE (4 * KIB + 100)
#define CHUNK_SIZE (3 * KIB + 101)
#define TWO_TILES_SIZE (65 * KIB)
#define SEED 1

/* Runs `step` unless an earlier one has failed. */
#define THEN(status, step) ((status) = (status) == FWY_OK ? (step) : (status))

typedef struct scenario_group {
    const scenario *list;
    size_t count;
    /* Make and free the group's own inputs. Either may be NULL. */
    void (*start)(fwy_engine *reference);
    void (*finish)(void);
} scenario_group;

extern const scenario_group replace_scenarios, tokenize_scenarios, frames_scenarios, gzip_scenarios,
    align_scenarios;

/* The start of scenario_text. */
fwy_input scenario_short_text(void);
/* All of it, in a library buffer. */
fwy_input scenario_shared_text(void);
/* A greedy vocabulary that covers it. */
const fwy_vocab *scenario_vocab(void);

fwy_status scenario_append(fwy_buffer *answer, const void *data, size_t size);

/* Unless `status` is a failure, passes the input through the stream into `answer`. Closes the
 * stream. */
fwy_status scenario_feed(fwy_status status, fwy_stream *stream, fwy_input input, fwy_buffer *answer,
                         const fwy_call *call);

#endif
