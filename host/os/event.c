#include "os/event.h"

#include <sys/eventfd.h>

bool event_open(descriptor *event)
{
    return descriptor_keep(event, eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
}

void event_raise(const descriptor *event)
{
    eventfd_write(event->fd, 1);
}
