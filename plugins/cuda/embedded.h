/* The device code that the build compiled into the plugin, with which it needs only the driver. */
#ifndef FALLWAY_CUDA_EMBEDDED_H
#define FALLWAY_CUDA_EMBEDDED_H

#include "cuda/target.h"
#include "gpu/device.h"

typedef struct cuda_embedded_program {
    const char *source_name;
    const char *defines;
    const char *frame; /* zstd, which makes it a quarter of the size */
    size_t frame_size;
} cuda_embedded_program;

/* Every program, for one target. embedder.c writes these. */
typedef struct cuda_embedded_code {
    cuda_target target;
    const cuda_embedded_program *programs;
    size_t program_count;
} cuda_embedded_code;

/* Ends with NULL. It is itself NULL in a plugin that was linked with no code. */
extern const cuda_embedded_code *const cuda_embedded_codes[] __attribute__((weak));

/* Picks from such a list the nearest machine code that the device and the driver can run, or else
 * the nearest PTX. Returns NULL, and says why, if there is none. */
const cuda_embedded_code *cuda_embedded_choose(const cuda_embedded_code *const *codes,
                                               int driver_version, uint32_t architecture,
                                               fwy_reason *reason);

/* The caller frees binary->data either way. */
fwy_job_status cuda_embedded_unpack(const cuda_embedded_code *code, const char *source_name,
                                    const char *defines, device_binary *binary, fwy_reason *reason);

#endif
