/*
 * Exchanging data with other libraries' tensors, on the host or on a GPU.
 *
 * Import a tensor into a resident buffer, run any operations on resident buffers, and export the
 * result. If a backend works on the tensor's card, the data stays there. Otherwise, or if that
 * backend fails, the data goes through host memory and the result is the same.
 *
 * A backend is only ever given copies, so it cannot harm a tensor. The device's driver is loaded
 * into this process when a call first names the device.
 */
#ifndef FALLWAY_TENSORS_H
#define FALLWAY_TENSORS_H

#include <fallway/buffers.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The numbers are DLPack's. */
enum {
    FWY_DEVICE_HOST = 1,
    FWY_DEVICE_CUDA = 2,
    FWY_DEVICE_CUDA_HOST = 3, /* pinned host memory */
    FWY_DEVICE_ROCM = 10      /* needs a vendor's plugin */
};

enum {
    FWY_ELEMENT_INT = 0,
    FWY_ELEMENT_UINT = 1
};

/* Laid out as DLPack's DLTensor is, so a pointer to one may be cast to the other. The library takes
 * a tensor as its bytes, and refuses one that is not contiguous in row-major order. */
typedef struct fwy_tensor {
    void *data;
    int32_t device_type; /* FWY_DEVICE_* */
    int32_t device_id;   /* as this process numbers its devices */
    int32_t ndim;
    uint8_t element_code; /* FWY_ELEMENT_*, or any other of DLPack's */
    uint8_t element_bits;
    uint16_t element_lanes;
    const int64_t *shape;
    const int64_t *strides; /* in elements; NULL if it is contiguous */
    uint64_t byte_offset;
} fwy_tensor;

/* Describes *size bytes at a CUDA pointer. `size` must outlive the description. */
static inline fwy_tensor fwy_tensor_from_cuda(void *data, const int64_t *size, int32_t device_id)
{
    const fwy_tensor tensor = {
        data, FWY_DEVICE_CUDA, device_id, 1, FWY_ELEMENT_UINT, 8, 1, size, NULL, 0};
    return tensor;
}

/* A `stream` is a cudaStream_t or CUstream of the device's primary context, and NULL is the default
 * stream. A copy follows the work that is queued there, and is done when the call returns; waiting
 * for the stream cannot be cancelled. With this in place of a stream, it follows nothing. */
#define FWY_NO_STREAM ((void *)-1) /* NOLINT(performance-no-int-to-ptr) */

/* Opens a resident buffer for results that will be exported to that device. They are made there if
 * the backend has a choice of devices, and leave it with one copy fewer. */
FWY_API fwy_status fwy_buffer_open_on_device(fwy_engine *engine, int32_t device_type,
                                             int32_t device_id, fwy_buffer **buffer);

/* Replaces the contents of `buffer` with a copy of the tensor, which may then be changed or freed.
 * Only in a resident buffer does the copy stay on the device. */
FWY_API fwy_status fwy_tensor_import(fwy_engine *engine, const fwy_tensor *source, void *stream,
                                     fwy_buffer *buffer, const fwy_call *call);

/* Copies any input to the start of a tensor. One that does not fit is FWY_OUTPUT_FULL. */
FWY_API fwy_status fwy_tensor_export(fwy_engine *engine, fwy_input input, const fwy_tensor *target,
                                     void *stream, const fwy_call *call);

/* Laid out as DLPack's DLManagedTensorVersioned is, so another library can take it over. */
typedef struct fwy_managed_tensor fwy_managed_tensor;
struct fwy_managed_tensor {
    uint32_t dlpack_major;
    uint32_t dlpack_minor;
    void *context;
    /* Its last holder calls this once, on any thread. It waits for the work queued on the device.
     */
    void (*deleter)(fwy_managed_tensor *self);
    uint64_t flags;
    fwy_tensor tensor;
};

/* Copies any input to a new tensor with the device, element and shape of `like`, whose size must be
 * that of the input. The tensor is ready for any stream, and outlives the engine. */
FWY_API fwy_status fwy_tensor_export_new(fwy_engine *engine, fwy_input input,
                                         const fwy_tensor *like, fwy_managed_tensor **tensor,
                                         const fwy_call *call);

#ifdef __cplusplus
}
#endif

#endif
