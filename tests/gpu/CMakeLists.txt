add_library(gpu-layer-tests OBJECT layer.c layer_kernels.c layer_memory.c layer_transfers.c rig.c)
fallway_target(gpu-layer-tests)
fallway_embed_kernels(gpu-layer-tests kernels)
target_link_libraries(gpu-layer-tests PUBLIC fallway-test-support Fallway::plugin-api)

foreach(backend opencl cuda)
  if(TARGET fallway-${backend})
    fallway_unit_test(gpu-layer-${backend} BACKENDS ${backend} LIBRARIES
      gpu-layer-tests fallway-gpu fallway-${backend}-device fallway-plugin-common)
  endif()
endforeach()

if(TARGET fallway-cuda)
  fallway_test_program(cuda-compile INTERNAL SOURCES compile.c LIBRARIES
    fallway-gpu fallway-gpu-operations fallway-cuda-device fallway-plugin-common)
endif()
foreach(architecture 75 90)
  if(TARGET fallway-cuda)
    set(command test-cuda-compile ${architecture} ${CMAKE_CURRENT_BINARY_DIR}/cubins)
  else()
    set(command sh -c "echo skipped: no CUDA Toolkit && exit 77")
  endif()
  fallway_add_test(cuda-compile-sm_${architecture} COMMAND ${command})
endforeach()
