#ifndef FALLWAY_TESTS_GPU_TRAP_H
#define FALLWAY_TESTS_GPU_TRAP_H

/* Names a file. The job that manages to remove it traps. */
#define TRAP_VARIABLE "TRAP_TRIGGER"

#endif
