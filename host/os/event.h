/* A descriptor that becomes readable when it is raised, for an application's event loop. */
#ifndef FALLWAY_OS_EVENT_H
#define FALLWAY_OS_EVENT_H

#include "os/descriptor.h"

/* On failure errno says why. */
bool event_open(descriptor *event);
void event_raise(const descriptor *event);

#endif
