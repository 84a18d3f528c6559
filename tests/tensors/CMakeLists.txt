include_directories(${PROJECT_SOURCE_DIR}/plugins)

fallway_unit_test(gather SOURCES gather.c LIBRARIES PkgConfig::utf8proc)
fallway_unit_test(host-tensors SOURCES host.c)
fallway_unit_test(survey SOURCES survey.c BACKENDS opencl cuda)

if(NOT TARGET fallway-cuda)
  return()
endif()

find_package(CUDAToolkit QUIET)
fallway_plugin(cuda-emulated emulated.c)
set_target_properties(fallway-cuda-emulated PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${FALLWAY_LIB_DIR})
target_compile_definitions(fallway-cuda-emulated PRIVATE
  REFERENCE_FILE="$<TARGET_FILE:fallway-reference>")
target_link_libraries(fallway-cuda-emulated PRIVATE
  fallway-cuda-device fallway-gpu fallway-gpu-operations fallway-algorithms fallway-plugin-common)
target_link_options(fallway-cuda-emulated PRIVATE LINKER:--wrap=gpu_backend_open)

# The same cases run on a card, and on the stand-in driver.
fallway_unit_test(tensors SOURCES device.c trial.c
                  LIBRARIES CUDA::toolkit ${CMAKE_DL_LIBS} BACKENDS cuda)
add_dependencies(test-tensors fallway-cuda fallway-cuda-emulated fallway-cuda-trap stand-in-drivers)
set(drivers ${PROJECT_BINARY_DIR}/tests/gpu/drivers)
set(stand_in LD_LIBRARY_PATH=${drivers} XDG_CACHE_HOME=${drivers} FALLWAY_REQUIRED_BACKENDS=cuda)
fallway_add_test(tensors-stand-in COMMAND test-tensors --backend cuda ENVIRONMENT ${stand_in})

fallway_test_program(tensor-allocations INTERNAL SOURCES allocations.c trial.c
                     LIBRARIES fallway-test-refusals)
add_dependencies(test-tensor-allocations test-tensors)
fallway_add_test(tensor-allocations COMMAND test-tensor-allocations --backend cuda
                 ENVIRONMENT ${stand_in})
