# Each NAME.c is a whole program, built as bin/example-NAME and run by the tests.
fallway_sources(sources .)
foreach(source ${sources})
  cmake_path(GET source STEM name)
  add_executable(example-${name} ${source})
  fallway_target(example-${name})
  target_link_libraries(example-${name} PRIVATE Fallway::fallway)
endforeach()
