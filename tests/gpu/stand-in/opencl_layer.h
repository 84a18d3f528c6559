/* What the files of the stand-in OpenCL layer share. */
#ifndef FALLWAY_TESTS_STAND_IN_OPENCL_LAYER_H
#define FALLWAY_TESTS_STAND_IN_OPENCL_LAYER_H

#pragma GCC visibility push(default)
#include <CL/cl_layer.h>
#pragma GCC visibility pop

/* The machine's real driver. */
extern const cl_icd_dispatch *below;

/* opencl_order.c's versions of OpenCL's calls. */
__typeof__(clEnqueueWriteBuffer) write_late;
__typeof__(clEnqueueReadBuffer) read_late;
__typeof__(clEnqueueMarkerWithWaitList) mark_late;
__typeof__(clWaitForEvents) wait_late;
__typeof__(clFinish) finish_late;

#endif
