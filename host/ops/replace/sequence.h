/* A whole sequential list over stretches of text between barriers, as a task for the dispatcher. */
#ifndef FALLWAY_OPS_REPLACE_SEQUENCE_H
#define FALLWAY_OPS_REPLACE_SEQUENCE_H

#include "ops/replace/pass.h"

/* It may finish before its end, which is after a barrier or ends the text: at a stretch that has to
 * be done by passes. */
typedef struct sequence_task {
    task base;
    const fwy_rules *rules;
    const rule_pass *all;
    const uint8_t *text; /* the task's input */
    uint64_t begin;
    uint64_t *counts; /* may be NULL */

    uint64_t matches;
} sequence_task;

sequence_task sequence_task_for(const fwy_rules *rules, const rule_pass *all, const uint8_t *text,
                                uint64_t begin, uint64_t end);

/* The offset after the first or the last barrier from `begin` and before `end`; 0 with none. */
uint64_t after_first_barrier(const rule_pass *all, const uint8_t *text, uint64_t begin,
                             uint64_t end);
uint64_t after_last_barrier(const rule_pass *all, const uint8_t *text, uint64_t begin,
                            uint64_t end);

#endif
