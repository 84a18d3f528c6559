#include "cuda/embedded.h"

#include <stdlib.h>
#include <string.h>
#include <zstd.h>

static bool is_better(cuda_target one, cuda_target other)
{
    return one.is_ptx != other.is_ptx ? other.is_ptx : one.architecture > other.architecture;
}

const cuda_embedded_code *cuda_embedded_choose(const cuda_embedded_code *const *codes,
                                               int driver_version, uint32_t architecture,
                                               fwy_reason *reason)
{
    const cuda_embedded_code *best = NULL;
    int wanted_driver = 0;
    for (; codes && *codes; codes++) {
        const cuda_target target = (*codes)->target;
        if (!cuda_target_suits_device(target, architecture))
            continue;
        const int oldest_driver = cuda_target_oldest_driver(target);
        if (oldest_driver <= driver_version && (!best || is_better(target, best->target)))
            best = *codes;
        if (!wanted_driver || oldest_driver < wanted_driver)
            wanted_driver = oldest_driver;
    }
    if (!best && wanted_driver)
        job_fail(reason, FWY_JOB_DECLINED, "the embedded code needs a driver for CUDA %d.%d",
                 CUDA_MAJOR(wanted_driver), CUDA_MINOR(wanted_driver));
    else if (!best)
        job_fail(reason, FWY_JOB_DECLINED, "no code is embedded for sm_%u", architecture);
    return best;
}

static fwy_job_status unpack(const cuda_embedded_program *program, device_binary *binary,
                             fwy_reason *reason)
{
    binary->size = ZSTD_getFrameContentSize(program->frame, program->frame_size);
    binary->data = malloc(binary->size);
    /* The frame is the build's own, so only the decoder's allocation can fail. */
    if (!binary->data || ZSTD_isError(ZSTD_decompress(binary->data, binary->size, program->frame,
                                                      program->frame_size)))
        return job_fail(reason, FWY_JOB_NO_MEMORY, "out of host memory");
    return FWY_JOB_OK;
}

fwy_job_status cuda_embedded_unpack(const cuda_embedded_code *code, const char *source_name,
                                    const char *defines, device_binary *binary, fwy_reason *reason)
{
    for (size_t index = 0; index < code->program_count; index++) {
        const cuda_embedded_program *const each = &code->programs[index];
        if (strcmp(each->source_name, source_name) == 0 && strcmp(each->defines, defines) == 0)
            return unpack(each, binary, reason);
    }
    return job_fail(reason, FWY_JOB_FAILED,
                    "the program %s %s is not embedded, since its operation does not list it",
                    source_name, defines);
}
