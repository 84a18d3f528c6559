add_library(gzip-test-streams OBJECT streams.c)
fallway_target(gzip-test-streams)
target_include_directories(gzip-test-streams PUBLIC ..)
target_link_libraries(gzip-test-streams PUBLIC fallway-core fallway-conformance PkgConfig::isal)

fallway_unit_test(gzip-streams SOURCES streams_test.c INTERNAL LIBRARIES gzip-test-streams
                  PER_BACKEND LABELS threads)
fallway_unit_test(gzip-index SOURCES index_test.c INTERNAL LIBRARIES gzip-test-streams PER_BACKEND)
fallway_command_test(gzip-command command_test.sh BACKENDS cpu-avx2)

# Each GPU plugin again, counting the tokens that the host had to walk.
foreach(backend opencl cuda)
  if(TARGET fallway-${backend})
    set(plugin fallway-${backend}-counting)
    fallway_plugin(${backend}-counting count_walks.c)
    set_target_properties(${plugin} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${FALLWAY_LIB_DIR})
    target_include_directories(${plugin} PRIVATE ${PROJECT_SOURCE_DIR}/plugins)
    target_link_libraries(${plugin} PRIVATE fallway-${backend}-device fallway-gpu
                          fallway-gpu-operations fallway-algorithms fallway-plugin-common)
    target_link_options(${plugin} PRIVATE LINKER:--wrap=cursor_skip_tokens LINKER:-z,nodelete)
    list(APPEND gpu_backends ${backend})
    list(APPEND counting_plugins ${plugin})
  endif()
endforeach()
if(gpu_backends)
  fallway_unit_test(gzip-guesses SOURCES guesses_test.c INTERNAL
                    LIBRARIES gzip-test-streams ${CMAKE_DL_LIBS} BACKENDS ${gpu_backends})
  add_dependencies(test-gzip-guesses ${counting_plugins})
endif()

fallway_fuzz_target(gzip SOURCES fuzz_gzip.c LIBRARIES gzip-test-streams)
