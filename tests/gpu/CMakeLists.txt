include_directories(${PROJECT_SOURCE_DIR}/plugins)

set(STAND_IN_DIR ${CMAKE_CURRENT_BINARY_DIR}/drivers)
add_subdirectory(stand-in)
# What a stand-in compiles must not be cached where a real driver's tests look.
set(stand_in_cuda LD_LIBRARY_PATH=${STAND_IN_DIR} XDG_CACHE_HOME=${STAND_IN_DIR})
set(stand_in_opencl OPENCL_LAYERS=${STAND_IN_DIR}/layer.so)

add_library(gpu-layer-tests OBJECT
  layer.c layer_concurrency.c layer_kernels.c layer_memory.c layer_transfers.c layer_tuning.c rig.c)
fallway_target(gpu-layer-tests)
fallway_embed_kernels(gpu-layer-tests kernels)
target_link_libraries(gpu-layer-tests PUBLIC fallway-test-support Fallway::plugin-api)
target_link_options(gpu-layer-tests PUBLIC LINKER:--wrap=gpu_clock_microseconds)

function(gpu_layer_test backend)
  fallway_unit_test(gpu-layer-${backend} BACKENDS ${backend} LIBRARIES
    gpu-layer-tests fallway-gpu fallway-${backend}-device fallway-plugin-common)
endfunction()

fallway_unit_test(bulk-copy SOURCES bulk_copy.c)
fallway_unit_test(table-builders SOURCES table_builders.c LIBRARIES fallway-algorithms)
fallway_test_program(gpu-drivers SOURCES drivers.c fallback.c)
add_dependencies(test-gpu-drivers stand-in-drivers)

if(TARGET fallway-opencl)
  gpu_layer_test(opencl)
  fallway_add_test(gpu-drivers COMMAND test-gpu-drivers --backend opencl BACKENDS opencl
                   ENVIRONMENT ${stand_in_opencl})
  # The plugin treats NVIDIA's driver apart, so the stand-in plays both.
  foreach(vendor other nvidia)
    fallway_add_test(gpu-layer-stand-in-opencl-${vendor}
      COMMAND test-gpu-layer-opencl --backend opencl LABELS opencl
      ENVIRONMENT ${stand_in_opencl} STAND_IN_FAULT=${vendor})
  endforeach()
  include(vendors.cmake)
endif()

if(NOT TARGET fallway-cuda)
  fallway_add_test(cuda-compile COMMAND sh -c "echo skipped: no CUDA Toolkit && exit 77")
  return()
endif()

gpu_layer_test(cuda)
fallway_add_test(gpu-layer-stand-in-cuda COMMAND test-gpu-layer-cuda --backend cuda
                 ENVIRONMENT ${stand_in_cuda} FALLWAY_REQUIRED_BACKENDS=cuda)
fallway_add_test(gpu-concurrent-jobs LABELS threads
                 COMMAND test-gpu-layer-cuda --backend cuda --filter concurrent_*
                 ENVIRONMENT ${stand_in_cuda} FALLWAY_REQUIRED_BACKENDS=cuda)
add_dependencies(fallway-thread-tests test-gpu-layer-cuda stand-in-drivers)
fallway_add_test(gpu-drivers COMMAND test-gpu-drivers --backend cuda BACKENDS cuda
                 ENVIRONMENT ${stand_in_cuda} FALLWAY_REQUIRED_BACKENDS=cuda)

set(plugin_parts fallway-cuda-device fallway-gpu fallway-gpu-operations fallway-algorithms fallway-plugin-common)

set_target_properties(fallway-cuda-embedder PROPERTIES EXCLUDE_FROM_ALL OFF)
foreach(target sm_75 sm_90)
  fallway_command_test(cuda-compile-${target} compile.sh
                       ENVIRONMENT NVRTC=${FALLWAY_NVRTC} TARGET=${target})
endforeach()
fallway_unit_test(cuda-embedded SOURCES embedded.c LIBRARIES ${plugin_parts})
fallway_command_test(cuda-code code.sh
                     ENVIRONMENT STAND_IN_DIR=${STAND_IN_DIR} TARGETS=${FALLWAY_CUDA_TARGETS})

fallway_plugin(cuda-trap trap/trap.c)
fallway_embed_kernels(fallway-cuda-trap trap)
set_target_properties(fallway-cuda-trap PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${FALLWAY_LIB_DIR})
target_link_libraries(fallway-cuda-trap PRIVATE ${plugin_parts})
target_link_options(fallway-cuda-trap PRIVATE LINKER:--wrap=gpu_open_input)

fallway_unit_test(gpu-card SOURCES card.c fallback.c LIBRARIES ${plugin_parts} BACKENDS cuda)
add_dependencies(test-gpu-card fallway-cuda-trap)
set_tests_properties(gpu-card.cuda PROPERTIES RUN_SERIAL ON)
