set(FALLWAY_OPERATIONS replace tokenize tiles align)
include_directories(.)

add_library(fallway-plugin-common OBJECT common/job.c common/cpu_backend.c common/islands_job.c)
fallway_target(fallway-plugin-common)
target_link_libraries(fallway-plugin-common PUBLIC Fallway::plugin-api)

fallway_sources(sources algorithms/replace algorithms/tokenize algorithms/tiles)
add_library(fallway-algorithms OBJECT ${sources})
fallway_target(fallway-algorithms)
target_link_libraries(fallway-algorithms PUBLIC Fallway::plugin-api m)

add_subdirectory(reference)
add_subdirectory(cpu)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_subdirectory(cpu-avx2)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  add_subdirectory(cpu-neon)
endif()

# ---- The GPU plugins: each is its device table, the layer over that, and the operations ----------

include(${PROJECT_SOURCE_DIR}/cmake/kernels.cmake)

function(fallway_gpu_library name)
  fallway_sources(sources ${ARGN})
  add_library(${name} OBJECT ${sources})
  fallway_target(${name})
  fallway_embed_kernels(${name} ${ARGN})
  target_link_libraries(${name} PUBLIC Fallway::plugin-api m)
endfunction()

function(fallway_gpu_plugin name)
  fallway_plugin(${name})
  target_link_libraries(fallway-${name} PRIVATE
    fallway-${name}-device fallway-gpu fallway-gpu-operations fallway-algorithms
    fallway-plugin-common)
  # Drivers keep threads that outlive a backend, so the code that loaded them stays too.
  target_link_options(fallway-${name} PRIVATE LINKER:-z,nodelete)
  install(TARGETS fallway-${name} DESTINATION ${FALLWAY_INSTALL_PLUGIN_DIR})
endfunction()

list(TRANSFORM FALLWAY_OPERATIONS PREPEND gpu/ OUTPUT_VARIABLE operation_folders)
fallway_gpu_library(fallway-gpu gpu)
fallway_gpu_library(fallway-gpu-operations ${operation_folders})
target_link_libraries(fallway-gpu-operations PUBLIC PkgConfig::zlib)
include(${PROJECT_SOURCE_DIR}/cmake/gpu_kit.cmake)

find_package(OpenCL QUIET)
if(OpenCL_FOUND)
  add_subdirectory(opencl)
endif()

find_package(CUDAToolkit 12 QUIET)
if(CUDAToolkit_FOUND)
  add_subdirectory(cuda)
endif()
