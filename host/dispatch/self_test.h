/* A backend gets real work of a kind only after a right answer to a known job of that kind. That
 * job is also what makes a GPU compile its kernels. */
#ifndef FALLWAY_DISPATCH_SELF_TEST_H
#define FALLWAY_DISPATCH_SELF_TEST_H

#include "dispatch/task.h"

/* Makes sure that the session offers the variant and has passed its test. */
fwy_status self_test_require(call *call, session *tested, const operation_class *operation,
                             uint32_t variant, fallback *why_not);

/* Tests the first variant that the session offers, whether or not it has passed before. */
fwy_status self_test_repeat(call *call, session *tested, const operation_class *operation,
                            fallback *why_not);

/* Starts the backend and tests it, even if it is set not to need that. If it cannot do such work,
 * that is no failure of the call. */
fwy_status self_test_warm(call *call, backend *tested, const operation_class *operation,
                          uint32_t variant);

/* Does the same on another thread. Returns false if there is none to be had. */
bool self_test_begin(fwy_engine *engine, backend *tested, const operation_class *operation,
                     uint32_t variant);

bool self_test_is_under_way(const backend *tested, const operation_class *operation,
                            uint32_t variant);

/* Whether it is already known if the backend can take such work. */
bool self_test_is_settled(backend *tested, const operation_class *operation, uint32_t variant);

#endif
