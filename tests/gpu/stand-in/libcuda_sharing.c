/*
 * The stand-in's memory that two processes map. An allocation is a memfd, and its access rights are
 * the pages' own, so a write to a read-only import kills the writer.
 *
 * Under the fault "no-sharing" nothing can be made, imported or pooled, and under "swapped-cards"
 * there are two devices, of which the usual one is the second.
 */
#include <fcntl.h>
#include <sys/mman.h>

#include "libcuda.h"

#define GRANULARITY ((size_t)2 << 20)

static int *descriptor_of(CUmemGenericAllocationHandle handle)
{
    return pointer_to(handle);
}

static CUresult wrap(CUmemGenericAllocationHandle *handle, int descriptor)
{
    INSIST(descriptor >= 0);
    *handle = (uintptr_t)make_object(sizeof descriptor);
    *descriptor_of(*handle) = descriptor;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice dev)
{
    INSIST(dev < MOST_DEVICES);
    *uuid = (CUuuid){{[15] = (char)(has_fault("swapped-cards") ? 2 - dev : 1)}};
    return CUDA_SUCCESS;
}

CUresult cuMemGetAllocationGranularity(size_t *granularity, const CUmemAllocationProp *prop,
                                       CUmemAllocationGranularity_flags option)
{
    INSIST(prop && option == CU_MEM_ALLOC_GRANULARITY_MINIMUM);
    *granularity = GRANULARITY;
    return CUDA_SUCCESS;
}

CUresult cuMemCreate(CUmemGenericAllocationHandle *handle, size_t size,
                     const CUmemAllocationProp *prop, unsigned long long flags)
{
    BEGIN(true);
    INSIST(size % GRANULARITY == 0 && flags == 0);
    INSIST(prop->requestedHandleTypes == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR);
    if (has_fault("no-sharing"))
        return CUDA_ERROR_NOT_SUPPORTED;
    const int descriptor = memfd_create("stand-in", MFD_CLOEXEC);
    INSIST(descriptor >= 0 && ftruncate(descriptor, (off_t)size) == 0);
    return wrap(handle, descriptor);
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle)
{
    close(*descriptor_of(handle));
    return free_object(descriptor_of(handle));
}

CUresult cuMemExportToShareableHandle(void *shareableHandle, CUmemGenericAllocationHandle handle,
                                      CUmemAllocationHandleType handleType,
                                      unsigned long long flags)
{
    BEGIN(false);
    INSIST(handleType == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR && flags == 0);
    *(int *)shareableHandle = fcntl(*descriptor_of(handle), F_DUPFD_CLOEXEC, 0);
    return CUDA_SUCCESS;
}

CUresult cuMemImportFromShareableHandle(CUmemGenericAllocationHandle *handle, void *osHandle,
                                        CUmemAllocationHandleType shHandleType)
{
    BEGIN(true);
    INSIST(shHandleType == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR);
    return has_fault("no-sharing")
               ? CUDA_ERROR_NOT_SUPPORTED
               : wrap(handle, fcntl((int)(intptr_t)osHandle, F_DUPFD_CLOEXEC, 0));
}

CUresult cuMemAddressReserve(CUdeviceptr *ptr, size_t size, size_t alignment, CUdeviceptr addr,
                             unsigned long long flags)
{
    BEGIN(true);
    INSIST(alignment == 0 && addr == 0 && flags == 0);
    void *const pages = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    INSIST(pages != MAP_FAILED);
    *ptr = (uintptr_t)pages;
    return CUDA_SUCCESS;
}

CUresult cuMemAddressFree(CUdeviceptr ptr, size_t size)
{
    INSIST(kind_of(pointer_to(ptr), 1) == REGION_NONE && munmap(pointer_to(ptr), size) == 0);
    return CUDA_SUCCESS;
}

CUresult cuMemMap(CUdeviceptr ptr, size_t size, size_t offset, CUmemGenericAllocationHandle handle,
                  unsigned long long flags)
{
    BEGIN(true);
    const int descriptor = *descriptor_of(handle);
    INSIST(offset == 0 && flags == 0 && lseek(descriptor, 0, SEEK_END) == (off_t)size);
    void *const pages =
        mmap(pointer_to(ptr), size, PROT_NONE, MAP_SHARED | MAP_FIXED, descriptor, 0);
    INSIST(pages != MAP_FAILED);
    add_region(REGION_DEVICE, pages, size);
    return CUDA_SUCCESS;
}

CUresult cuMemUnmap(CUdeviceptr ptr, size_t size)
{
    INSIST(mprotect(remove_region(pointer_to(ptr)), size, PROT_NONE) == 0);
    return CUDA_SUCCESS;
}

CUresult cuMemSetAccess(CUdeviceptr ptr, size_t size, const CUmemAccessDesc *desc, size_t count)
{
    BEGIN(true);
    INSIST(count == 1 && desc->location.type == CU_MEM_LOCATION_TYPE_DEVICE);
    const int writing = desc->flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE ? PROT_WRITE : 0;
    INSIST(mprotect(pointer_to(ptr), size, PROT_READ | writing) == 0);
    return CUDA_SUCCESS;
}

/* ---- Pools, which keep nothing -------------------------------------------------------------- */

CUresult cuMemPoolCreate(CUmemoryPool *pool, const CUmemPoolProps *poolProps)
{
    BEGIN(true);
    INSIST(poolProps->location.type == CU_MEM_LOCATION_TYPE_DEVICE);
    if (has_fault("no-sharing"))
        return CUDA_ERROR_NOT_SUPPORTED;
    *pool = make_object(1);
    return CUDA_SUCCESS;
}

CUresult cuMemPoolDestroy(CUmemoryPool pool)
{
    return free_object(pool);
}

CUresult cuMemPoolSetAttribute(CUmemoryPool pool, CUmemPool_attribute attr, void *value)
{
    INSIST(pool && attr == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD && value);
    return CUDA_SUCCESS;
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr *dptr, size_t bytesize, CUmemoryPool pool,
                                 CUstream hStream)
{
    INSIST(pool && hStream);
    return cuMemAlloc(dptr, bytesize);
}

CUresult cuMemFreeAsync(CUdeviceptr dptr, CUstream hStream)
{
    INSIST(hStream);
    return cuMemFree(dptr);
}
