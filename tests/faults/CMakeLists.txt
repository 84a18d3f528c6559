include_directories(${PROJECT_SOURCE_DIR}/plugins)

# Misbehaving plugins live beside the real ones' folder, and are never installed.
function(test_plugin name)
  fallway_plugin(${name} ${ARGN})
  set_target_properties(fallway-${name} PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${FALLWAY_LIB_DIR}/fallway-test)
  add_dependencies(fallway-test-rig fallway-${name})
endfunction()

file(GLOB scenarios CONFIGURE_DEPENDS scenarios*.c)
add_library(fallway-test-rig STATIC rig.c crowd.c ${scenarios})
fallway_target(fallway-test-rig)
target_link_libraries(fallway-test-rig PUBLIC fallway-test-support)
add_dependencies(fallway-test-rig fallway-reference fallway-worker)

test_plugin(faulty faulty.c ${PROJECT_SOURCE_DIR}/plugins/common/job.c)
target_link_libraries(fallway-faulty PRIVATE ${CMAKE_DL_LIBS})
foreach(misfit no-entry newer-abi hollow crashes-loading)
  test_plugin(${misfit} misfit.c)
  string(MAKE_C_IDENTIFIER misfit_${misfit} macro)
  string(TOUPPER ${macro} macro)
  target_compile_definitions(fallway-${misfit} PRIVATE ${macro})
endforeach()

fallway_unit_test(fallback INTERNAL SOURCES fallback.c
                  LIBRARIES fallway-test-rig fallway-test-clock)
fallway_unit_test(fault-matrix SOURCES matrix.c LIBRARIES fallway-test-rig)
fallway_unit_test(resident SOURCES resident.c LIBRARIES fallway-test-rig)
fallway_unit_test(calls SOURCES calls.c LIBRARIES fallway-test-rig)
fallway_unit_test(guest SOURCES guest.c LIBRARIES fallway-test-rig)
fallway_unit_test(threads SOURCES threads.c LIBRARIES fallway-test-rig LABELS threads)
fallway_unit_test(devices SOURCES devices.c LIBRARIES fallway-test-rig LABELS threads)
fallway_unit_test(failover SOURCES failover.c BACKENDS cpu-avx2 opencl cuda)
fallway_unit_test(futures SOURCES futures.c LIBRARIES fallway-test-rig LABELS threads)
# Freed blocks in a thread's cache would count as heap in use.
fallway_unit_test(soak SOURCES soak.c LIBRARIES fallway-test-rig
                  ENVIRONMENT GLIBC_TUNABLES=glibc.malloc.tcache_count=0)

fallway_unit_test(allocation-faults INTERNAL SOURCES allocations.c
                  LIBRARIES fallway-test-rig fallway-test-refusals)

fallway_command_test(fallback-command command.sh)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64" AND NOT FALLWAY_SANITIZE)
  fallway_command_test(old-cpu old_cpu.sh)
endif()

# The reference only stands in for a device here. It has one thread, and instrumented it would take
# nearly all the time.
if(FALLWAY_SANITIZE STREQUAL thread)
  target_compile_options(fallway-reference PRIVATE -fno-sanitize=thread)
endif()
