# Linked from an archive, so that it takes only what hosts a plugin and starts quickly.
add_library(fallway-core-archive STATIC)
target_link_libraries(fallway-core-archive PUBLIC fallway-core)

add_executable(fallway-worker main.c mappings.c server.c)
fallway_target(fallway-worker)
set_target_properties(fallway-worker PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${FALLWAY_PLUGIN_DIR})
target_link_libraries(fallway-worker PRIVATE fallway-core-archive)
add_dependencies(fallway fallway-worker)
install(TARGETS fallway-worker DESTINATION ${FALLWAY_INSTALL_PLUGIN_DIR})
