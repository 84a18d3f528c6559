# The option parser also serves the test programs and the benchmarks.
add_library(fallway-options STATIC options.c)
fallway_target(fallway-options)
target_include_directories(fallway-options PUBLIC ../..)

fallway_sources(sources .)
list(FILTER sources EXCLUDE REGEX "/(main|options)\\.c$")
add_library(fallway-commands OBJECT ${sources})
fallway_target(fallway-commands)
target_link_libraries(fallway-commands PUBLIC
  fallway-options fallway-conformance fallway Threads::Threads m)

add_executable(fallway-cli main.c)
add_executable(Fallway::cli ALIAS fallway-cli)
fallway_target(fallway-cli)
set_target_properties(fallway-cli PROPERTIES OUTPUT_NAME fallway)
target_link_libraries(fallway-cli PRIVATE fallway-commands)

add_executable(fallway-manual manual/main.c)
fallway_target(fallway-manual)
set_target_properties(fallway-manual PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/man)
target_link_libraries(fallway-manual PRIVATE fallway-commands)

set(pages "")
foreach(name fallway.1 fallway.ini.5)
  set(template ${PROJECT_SOURCE_DIR}/docs/man/${name}.in)
  set(page ${PROJECT_BINARY_DIR}/man/${name})
  add_custom_command(OUTPUT ${page} COMMAND fallway-manual ${template} ${page}
                     DEPENDS ${template} fallway-manual)
  list(APPEND pages ${page})
endforeach()
add_custom_target(fallway-man-pages ALL DEPENDS ${pages})
