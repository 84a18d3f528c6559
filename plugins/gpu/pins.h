/* Registers the host's memory with the driver, so that it is transferred with no copy on the host.
 * Pinning touches every page, so it is done in pieces, as transfers reach them, and an output's
 * unused capacity costs nothing. Failing to pin is not an error. */
#ifndef FALLWAY_GPU_PINS_H
#define FALLWAY_GPU_PINS_H

#include <pthread.h>

#include "gpu/device.h"
#include "support/util.h"

/* Memory is pinned in pieces of this size, and one copy must not cross from one to the next. */
#define GPU_PIN_SIZE (16 * MIB)

/* The pins of all jobs. */
typedef struct gpu_pins {
    gpu_device *device;
    uint64_t limit;

    pthread_mutex_t lock;
    struct gpu_pinned_buffer *buffers;
    uint64_t bytes;
    uint64_t use_count; /* orders the pieces by their latest use */
} gpu_pins;

/* The pieces that one job uses, which stay pinned until it releases them. */
typedef struct gpu_pin_holds {
    struct gpu_pinned_piece **pieces; /* for free() */
    size_t count;
    size_t capacity;
} gpu_pin_holds;

/* Pins the piece of `memory` that has the byte at `offset`. Returns the address to transfer that
 * byte by, or NULL if it cannot. */
uint8_t *gpu_pins_hold(gpu_pins *self, const fwy_memory *memory, uint64_t offset,
                       gpu_pin_holds *holds);
void gpu_pins_release(gpu_pins *self, gpu_pin_holds *holds);

void gpu_pins_forget(gpu_pins *self, uint64_t identity);
void gpu_pins_close(gpu_pins *self);

#endif
