#include "gpu/queues.h"

#include <stdlib.h>

bool gpu_queues_open(gpu_queues *self, gpu_device *device, gpu_status *status)
{
    *self = (gpu_queues){device, gpu_status_calloc(status, device->table->queues_size)};
    if (!self->handle)
        return false;
    self->handle->device = device;
    return gpu_status_accept(status, device->table->open_queues(self->handle),
                             &self->handle->reason);
}

void gpu_queues_close(gpu_queues *self)
{
    if (self->handle)
        self->device->table->close_queues(self->handle);
    free(self->handle);
}

void gpu_queues_drain(gpu_queues *self, device_queue queue)
{
    gpu_status_accept(self->status, self->device->table->wait(self->handle, queue),
                      &self->handle->reason);
    if (queue == self->compute)
        self->has_compute_work = false;
}
