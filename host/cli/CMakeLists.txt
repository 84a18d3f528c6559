# The option parser also serves the test programs and the benchmarks.
add_library(fallway-options STATIC options.c)
fallway_target(fallway-options)
target_include_directories(fallway-options PUBLIC ..)

fallway_sources(sources .)
list(FILTER sources EXCLUDE REGEX "/options\\.c$")
add_executable(fallway-cli ${sources})
add_executable(Fallway::cli ALIAS fallway-cli)
fallway_target(fallway-cli)
set_target_properties(fallway-cli PROPERTIES OUTPUT_NAME fallway)
target_link_libraries(fallway-cli PRIVATE
  fallway fallway-options fallway-conformance PkgConfig::jansson Threads::Threads m)
