function(stand_in_library target file)
  add_library(${target} MODULE ${ARGN})
  fallway_target(${target})
  set_target_properties(${target} PROPERTIES
    PREFIX "" OUTPUT_NAME ${file} SUFFIX "" LIBRARY_OUTPUT_DIRECTORY ${STAND_IN_DIR})
  target_include_directories(${target} SYSTEM PRIVATE
    ${CUDAToolkit_INCLUDE_DIRS} ${OpenCL_INCLUDE_DIRS})
  add_dependencies(stand-in-drivers ${target})
endfunction()

add_custom_target(stand-in-drivers)
if(TARGET fallway-opencl)
  find_package(OpenCL QUIET)
  stand_in_library(stand-in-opencl layer.so opencl_layer.c opencl_order.c)
  target_compile_definitions(stand-in-opencl PRIVATE CL_TARGET_OPENCL_VERSION=300)
endif()

if(TARGET fallway-cuda)
  find_package(CUDAToolkit QUIET)
  stand_in_library(stand-in-cuda libcuda.so.1 libcuda.c libcuda_sharing.c)
  stand_in_library(stand-in-nvrtc libnvrtc.so.13 libnvrtc.c)
  # It exports nothing, and so hides any NVRTC 12 that the machine has.
  file(CONFIGURE OUTPUT empty.c CONTENT "typedef int nothing;\n")
  stand_in_library(stand-in-no-nvrtc libnvrtc.so.12 ${CMAKE_CURRENT_BINARY_DIR}/empty.c)
endif()
