#include "cuda/sharing.h"

#include "support/util.h"

fwy_job_status cuda_sharing_start(cuda_device *self, fwy_device_uuid *uuid, fwy_reason *reason)
{
    static const char *const names[] = {CUDA_SHARING_FUNCTIONS(SYMBOL_NAME)};
    const char *const missing =
        cuda_bind(self->driver.library, names, COUNT_OF(names), &self->sharing);
    if (missing)
        return job_fail(reason, FWY_JOB_DECLINED, "the NVIDIA driver lacks %s", missing);
    CUuuid found;
    DEVICE_TRY(CUDA_SHARING(self, reason, cuDeviceGetUuid, &found, self->ordinal));
    memcpy(uuid->bytes, found.bytes, sizeof uuid->bytes);
    return FWY_JOB_OK;
}

fwy_job_status cuda_map(const cuda_device *self, CUmemGenericAllocationHandle allocation,
                        uint64_t size, bool is_writable, CUdeviceptr *address, fwy_reason *reason)
{
    DEVICE_TRY(CUDA_SHARING(self, reason, cuMemAddressReserve, address, size, 0, 0, 0));
    fwy_job_status status = CUDA_SHARING(self, reason, cuMemMap, *address, size, 0, allocation, 0);
    if (status != FWY_JOB_OK) {
        self->sharing.cuMemAddressFree(*address, size);
        return status;
    }
    const CUmemAccessDesc access = {{.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = self->ordinal},
                                    is_writable ? CU_MEM_ACCESS_FLAGS_PROT_READWRITE
                                                : CU_MEM_ACCESS_FLAGS_PROT_READ};
    status = CUDA_SHARING(self, reason, cuMemSetAccess, *address, size, &access, 1);
    if (status != FWY_JOB_OK)
        cuda_unmap(self, *address, size);
    return status;
}

void cuda_unmap(const cuda_device *self, CUdeviceptr address, uint64_t size)
{
    self->sharing.cuMemUnmap(address, size);
    self->sharing.cuMemAddressFree(address, size);
}

bool cuda_identify(gpu_device *base, fwy_device_uuid *uuid)
{
    return cuda_sharing_start(cuda_of(base), uuid, &(fwy_reason){.message = ""}) == FWY_JOB_OK;
}

/* No failure here is held against the backend: data can still reach it through host memory, and a
 * broken context shows in the next job. */
fwy_job_status cuda_import(gpu_device *base, int descriptor, uint64_t size, bool is_writable,
                           uint64_t *handle, fwy_reason *reason)
{
    const cuda_device *const self = cuda_of(base);
    CUmemGenericAllocationHandle allocation;
    void *const shareable = (void *)(intptr_t)descriptor; /* NOLINT(performance-no-int-to-ptr) */
    if (CUDA_SHARING(self, reason, cuMemImportFromShareableHandle, &allocation, shareable,
                     CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR) != FWY_JOB_OK)
        return FWY_JOB_DECLINED;
    CUdeviceptr address = 0;
    const fwy_job_status status = cuda_map(self, allocation, size, is_writable, &address, reason);
    self->sharing.cuMemRelease(allocation);
    *handle = address;
    return status == FWY_JOB_OK ? FWY_JOB_OK : FWY_JOB_DECLINED;
}

void cuda_drop_import(gpu_device *base, uint64_t handle, uint64_t size)
{
    cuda_unmap(cuda_of(base), handle, size);
}
