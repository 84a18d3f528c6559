# Other vendors' OpenCL, with no GPU. Where a variable is set, its tests fail rather than skip.
set(FALLWAY_INTEL_OPENCL "" CACHE FILEPATH "libintelocl.so, of Intel's OpenCL runtime for CPUs")
set(FALLWAY_AMDGCN_CLANG "" CACHE STRING "A Clang that compiles OpenCL C for AMD's GPUs")
set(FALLWAY_LIBCLC /usr/lib/clc CACHE PATH "The folder of libclc's bitcode for that Clang")

fallway_test_program(opencl-sources SOURCES opencl_sources.c LIBRARIES
  fallway-opencl-device fallway-gpu fallway-gpu-operations fallway-algorithms fallway-plugin-common)
if(FALLWAY_AMDGCN_CLANG)
  fallway_add_test(amdgcn-compile COMMAND
    bash ${CMAKE_CURRENT_SOURCE_DIR}/amdgcn.sh ${FALLWAY_AMDGCN_CLANG} ${FALLWAY_LIBCLC})
else()
  fallway_add_test(amdgcn-compile COMMAND sh -c "echo skipped: no FALLWAY_AMDGCN_CLANG && exit 77")
endif()

if(NOT FALLWAY_INTEL_OPENCL)
  fallway_add_test(intel COMMAND sh -c "echo skipped: no FALLWAY_INTEL_OPENCL && exit 77")
  return()
endif()

# The loader is shown this driver alone.
file(CONFIGURE OUTPUT intel/intel.icd CONTENT "${FALLWAY_INTEL_OPENCL}\n")
set(on_intel OCL_ICD_VENDORS=${CMAKE_CURRENT_BINARY_DIR}/intel/
             FALLWAY_BACKENDS=opencl FALLWAY_REQUIRED_BACKENDS=opencl)
set(conformance $<TARGET_FILE:test-conformance> --backend opencl --skip huge-job)

fallway_add_test(intel-small-replaces COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/intel.sh
                 ENVIRONMENT ${on_intel})

# Intel's optimiser uses freed memory when it copies values across the barriers of a kernel that has
# many. With freed memory overwritten, such a kernel fails every time and not once in a while.
list(APPEND on_intel MALLOC_PERTURB_=165)
fallway_add_test(intel-conformance COMMAND ${conformance} ENVIRONMENT ${on_intel})

# Only the decoders differ on a GPU, where they are optimised and take larger pieces. Two of them
# have that many barriers, so the copying is turned off here.
fallway_add_test(intel-conformance-as-gpu
  COMMAND ${conformance} --setup main --filter decompress/ --set opencl.device_type=gpu
  ENVIRONMENT ${on_intel} ${stand_in_opencl} STAND_IN_FAULT=gpu
              CL_CONFIG_LLVM_OPTIONS=-sycl-barrier-copy-instruction-threshold=0)
