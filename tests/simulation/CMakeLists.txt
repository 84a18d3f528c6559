# Everything runs on one thread, which leaves ThreadSanitizer nothing to see.
if(FALLWAY_SANITIZE STREQUAL thread)
  return()
endif()

add_library(fallway-simulation OBJECT
  machine/chance.c machine/fiber.c machine/files.c machine/heap.c machine/processes.c
  machine/threads.c answers.c device.c plan.c)
fallway_target(fallway-simulation)
target_link_libraries(fallway-simulation PUBLIC fallway-core fallway-conformance)
foreach(function malloc calloc aligned_alloc realloc reallocarray strdup vasprintf free
                 close closefrom fcntl _exit dlopen dlsym dlclose
                 pthread_mutex_lock pthread_mutex_unlock
                 limit_on_descriptors pool_copy settings_find_plugin
                 replace_operation tokenize_operation tiles_operation align_operation)
  target_link_options(fallway-simulation INTERFACE LINKER:--wrap=${function})
endforeach()

# The real worker, as a function.
get_target_property(worker_sources fallway-worker SOURCES)
list(TRANSFORM worker_sources PREPEND ${PROJECT_SOURCE_DIR}/host/programs/worker/)
add_library(fallway-simulated-worker OBJECT ${worker_sources})
fallway_target(fallway-simulated-worker)
target_compile_definitions(fallway-simulated-worker PRIVATE main=worker_main)
target_compile_options(fallway-simulated-worker PRIVATE -Wno-missing-prototypes)
target_link_libraries(fallway-simulated-worker PRIVATE fallway-core)

function(simulation_program name)
  add_executable(test-${name} ${ARGN})
  fallway_target(test-${name})
  target_link_libraries(test-${name} PRIVATE
    fallway-simulation fallway-simulated-worker fallway-core)
  add_dependencies(test-${name} fallway-reference)
endfunction()

simulation_program(simulation faults.c caller.c errand.c)
simulation_program(simulation-corners corners.c)
simulation_program(simulation-timing timing.c)

# Seeds that once failed, other than those whose case is in corners.c.
set(regressions 2475 2000203)

# A million faults take about ten minutes: test-simulation --faults 1000000
if(FALLWAY_SANITIZE)
  set(faults 4000)
else()
  set(faults 15000)
endif()
fallway_add_test(simulation COMMAND $<TARGET_FILE:test-simulation> --faults ${faults} ${regressions})
fallway_add_test(simulation-corners COMMAND $<TARGET_FILE:test-simulation-corners>)
fallway_add_test(simulation-timing COMMAND $<TARGET_FILE:test-simulation-timing>)
