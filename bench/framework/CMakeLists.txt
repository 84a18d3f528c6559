fallway_benchmark(overhead overhead.c)

# It times each operation's own typical job, as calibration does, so it links the library's insides.
fallway_benchmark(routing routing.c)
target_link_libraries(bench-routing PRIVATE fallway-core)

if(TARGET fallway-faulty)
  fallway_benchmark(recovery recovery.c)
  target_include_directories(bench-recovery PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(bench-recovery PRIVATE fallway-os)
  fallway_benchmark(service service.c)
  foreach(name recovery service)
    target_compile_definitions(bench-${name} PRIVATE
      TEST_PLUGIN_DIR="$<TARGET_FILE_DIR:fallway-faulty>")
    add_dependencies(bench-${name} fallway-faulty)
  endforeach()
endif()
