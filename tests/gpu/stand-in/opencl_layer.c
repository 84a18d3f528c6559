/* A stand-in OpenCL driver, as a layer that the ICD loader puts over the machine's real one. So
 * kernels run, and a fault can come after real work. */
#include "opencl_layer.h"

#include "fault.h"
#include "support/util.h"

/* Well past what a known-answer test uploads. */
#define MIDWAY (3 * MIB)

const cl_icd_dispatch *below;
static _Atomic uint64_t uploaded;

static cl_int get_devices(cl_platform_id platform, cl_device_type type, cl_uint room,
                          cl_device_id *devices, cl_uint *count)
{
    misbehave_while_loading();
    if (has_fault("no-device") || (has_fault("no-gpu") && type == CL_DEVICE_TYPE_GPU))
        return CL_DEVICE_NOT_FOUND;
    return below->clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, room, devices, count);
}

static cl_int get_platform_property(cl_platform_id platform, cl_platform_info name, size_t size,
                                    void *value, size_t *size_used)
{
    const cl_int error = below->clGetPlatformInfo(platform, name, size, value, size_used);
    if (value && name == CL_PLATFORM_VENDOR)
        copy_text(value, size, has_fault("nvidia") ? "NVIDIA Corporation" : "Stand-in");
    return error;
}

static cl_int get_property(cl_device_id device, cl_device_info name, size_t size, void *value,
                           size_t *size_used)
{
    const cl_int error = below->clGetDeviceInfo(device, name, size, value, size_used);
    if (value && name == CL_DEVICE_NAME)
        copy_text(value, size, has_fault("llvmpipe") ? "llvmpipe (LLVM 15.0.6)" : STAND_IN_DEVICE);
    if (value && name == CL_DEVICE_TYPE && has_fault("gpu"))
        store_u64(value, CL_DEVICE_TYPE_GPU);
    if (value && name == CL_DEVICE_VERSION && has_fault("old-driver"))
        copy_text(value, size, "OpenCL 1.1 stand-in");
    if (value && name == CL_DEVICE_GLOBAL_MEM_SIZE)
        store_u64(value, has_fault("small") ? GIB : 8 * GIB);
    return error;
}

static cl_int get_kernel_property(cl_kernel kernel, cl_device_id device,
                                  cl_kernel_work_group_info name, size_t size, void *value,
                                  size_t *size_used)
{
    const cl_int error =
        below->clGetKernelWorkGroupInfo(kernel, device, name, size, value, size_used);
    if (value && name == CL_KERNEL_LOCAL_MEM_SIZE && has_fault("little-local-memory"))
        store_u64(value, GIB);
    return error;
}

/* Only NVIDIA's driver is known to leave the host's pages under a buffer alone. */
static cl_mem create_buffer(cl_context context, cl_mem_flags flags, size_t size, void *data,
                            cl_int *error)
{
    if ((flags & CL_MEM_USE_HOST_PTR) && !has_fault("nvidia"))
        abort();
    return below->clCreateBuffer(context, flags, size, data, error);
}

static cl_int write_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset,
                           size_t size, const void *data, cl_uint wait_count,
                           const cl_event *wait_list, cl_event *event)
{
    uploaded += size;
    if (uploaded > MIDWAY && has_fault("no-memory midway"))
        return CL_MEM_OBJECT_ALLOCATION_FAILURE;
    return write_late(queue, buffer, blocks, offset, size, data, wait_count, wait_list, event);
}

/* A lost kernel never runs, and nothing but its own event says so. */
static cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                     const size_t *origin, const size_t *threads, const size_t *group_size,
                     cl_uint wait_count, const cl_event *wait_list, cl_event *event)
{
    if (uploaded <= MIDWAY || !has_fault("lost-kernel midway"))
        return below->clEnqueueNDRangeKernel(queue, kernel, dimensions, origin, threads, group_size,
                                             wait_count, wait_list, event);
    if (!event)
        return CL_SUCCESS;
    cl_context context;
    below->clGetKernelInfo(kernel, CL_KERNEL_CONTEXT, sizeof(cl_context), &context, NULL);
    *event = below->clCreateUserEvent(context, NULL);
    return below->clSetUserEventStatus(*event, CL_OUT_OF_RESOURCES);
}

static cl_int finish(cl_command_queue queue)
{
    const cl_int error = finish_late(queue);
    return uploaded > MIDWAY && has_fault("fatal midway") ? CL_OUT_OF_RESOURCES : error;
}

cl_int clGetLayerInfo(cl_layer_info param_name, size_t param_value_size, void *param_value,
                      size_t *param_value_size_ret)
{
    if (param_name != CL_LAYER_API_VERSION)
        return CL_INVALID_VALUE;
    if (param_value_size >= sizeof(cl_layer_api_version))
        store_u32(param_value, CL_LAYER_API_VERSION_100);
    if (param_value_size_ret)
        *param_value_size_ret = sizeof(cl_layer_api_version);
    return CL_SUCCESS;
}

/* The loader passes on the calls that the layer leaves out. */
cl_int clInitLayer(cl_uint num_entries, const cl_icd_dispatch *target_dispatch,
                   cl_uint *num_entries_ret, const cl_icd_dispatch **layer_dispatch_ret)
{
    static const cl_icd_dispatch layer = {.clGetPlatformInfo = get_platform_property,
                                          .clGetDeviceIDs = get_devices,
                                          .clGetDeviceInfo = get_property,
                                          .clGetKernelWorkGroupInfo = get_kernel_property,
                                          .clCreateBuffer = create_buffer,
                                          .clEnqueueWriteBuffer = write_buffer,
                                          .clEnqueueReadBuffer = read_late,
                                          .clEnqueueNDRangeKernel = launch,
                                          .clEnqueueMarkerWithWaitList = mark_late,
                                          .clWaitForEvents = wait_late,
                                          .clFinish = finish};
    below = target_dispatch;
    *num_entries_ret = (cl_uint)min_u64(num_entries, sizeof layer / sizeof(void *));
    *layer_dispatch_ret = &layer;
    return CL_SUCCESS;
}
