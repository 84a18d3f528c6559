# Says what this machine's build lacks, and how to get it.
if(NOT TARGET fallway-cuda)
  message(STATUS "Fallway leaves out the cuda plugin: no CUDA Toolkit 12 or later was found. "
                 "Install one, or set CUDAToolkit_ROOT.")
elseif(NOT FALLWAY_CUDA_TARGETS)
  message(STATUS "Fallway's cuda plugin will need NVRTC at run time: FALLWAY_CUDA_TARGETS is empty.")
endif()
if(NOT TARGET fallway-opencl)
  message(STATUS "Fallway leaves out the opencl plugin: OpenCL's loader and headers were not found. "
                 "Debian has them in ocl-icd-opencl-dev.")
endif()
if(NOT TARGET fallway-cpu-avx2 AND NOT TARGET fallway-cpu-neon)
  message(STATUS "Fallway leaves out the fast CPU plugin: it needs x86-64, or 64-bit Arm and SIMDe's "
                 "headers. Debian has those in libsimde-dev.")
endif()
