/* The parts of a database file, parsed ahead of the search by a thread of their own. So reading
 * goes on while a GPU starts, and while it works. */
#ifndef FALLWAY_PIPELINES_SEARCH_READ_AHEAD_H
#define FALLWAY_PIPELINES_SEARCH_READ_AHEAD_H

#include "ops/align/sequence_reader.h"
#include "os/thread.h"

#define PARTS_AHEAD 2

typedef struct parsed_part {
    fwy_sequences *targets;
    double share; /* about how much of the file has been read, with this part */
    bool is_last;
    bool can_be_read_again;
} parsed_part;

/* It must not be moved. */
typedef struct read_ahead {
    call *caller;
    const char *path;
    uint64_t flags;
    uint64_t largest_size;

    /* The rest is private. These are the thread's, while there is one. */
    call reading;
    sequence_reader reader;
    uint64_t next_size;

    pthread_t thread;
    bool has_thread;
    atomic_bool is_closing;

    monitor monitor; /* guards the rest */
    parsed_part waiting[PARTS_AHEAD];
    size_t waiting_count;
    fwy_status failure; /* which comes after those */
    char message[ERROR_MESSAGE_SIZE];
} read_ahead;

/* `self` has its first four members, and is otherwise zero. Close it whatever the outcome. */
fwy_status read_ahead_open(read_ahead *self);
void read_ahead_close(read_ahead *self);

/* Waits for the next part, whose targets the caller then closes. */
fwy_status read_ahead_next(read_ahead *self, parsed_part *part);

#endif
