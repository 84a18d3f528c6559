/* Child processes, as a guest library may have them: the application may ignore SIGCHLD, or reap
 * our children for us. */
#ifndef FALLWAY_OS_PROCESS_H
#define FALLWAY_OS_PROCESS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* A child finds the descriptors that it was given from this number on. */
#define PROCESS_FIRST_FD 3

typedef struct process {
    pid_t pid;  /* 0 once it is gone */
    int status; /* then its wait status, or -1 if that is not known */
    bool is_killed;
} process;

/* Returns an errno. `arguments` ends with NULL, and begins with the program's path. */
int process_spawn(process *self, char *const *arguments, const int *fds, int fd_count);

/* Waits up to `patience` for it to end, and returns whether it is gone. */
bool process_reap(process *self, uint64_t patience);

/* The same after killing it. A process inside a driver can take any time to die. */
bool process_kill(process *self, uint64_t patience);

/* Leaves a process that is not yet gone to a thread of its own. */
void process_detach(process *self);

/* Writes such words as "exited with status 1". */
void process_describe_end(const process *self, char *text, size_t size);

#endif
