/* A sink that writes on a thread of its own, so that the next piece of a result is made while the
 * last is written. It pays where making and writing take about as long. */
#ifndef FALLWAY_PROGRAMS_CLI_WRITE_BEHIND_H
#define FALLWAY_PROGRAMS_CLI_WRITE_BEHIND_H

#include <pthread.h>

#include "programs/cli/cli.h"

/* It must not be moved. */
typedef struct write_behind {
    fwy_buffer *sink;
    bool flushes; /* after each piece; set it once it is open */

    /* The rest is private. */
    cli_output *output;
    uint8_t *ring; /* NULL until the thread starts */
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    /* Totals of bytes: known to be coming, copied to the ring, and written. */
    uint64_t promised;
    uint64_t given;
    uint64_t written;
    bool is_closing;
    int error;
} write_behind;

/* Close it whatever the outcome, and before `output`. */
fwy_status write_behind_open(write_behind *self, cli_output *output);

/* What `sink` does. It is a fwy_sink_fn, with a write_behind as context. */
bool write_behind_write(void *context, const void *data, size_t size);

/* Waits until all is written. Returns the final status. */
fwy_status write_behind_close(write_behind *self, fwy_status status);

#endif
