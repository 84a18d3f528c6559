# What was written for version 1.0, and what it stored, must work with every later 1.x. So nothing
# in include/ or stored/ ever changes, and the programs here see only those headers.

add_library(test-plugin-v1 MODULE plugin.c operations.c)
fallway_target(test-plugin-v1)
set_target_properties(test-plugin-v1 PROPERTIES
  PREFIX "" OUTPUT_NAME v1 LIBRARY_OUTPUT_DIRECTORY ${FALLWAY_LIB_DIR}/test-plugins)
target_include_directories(test-plugin-v1 PRIVATE include)
target_link_libraries(test-plugin-v1 PRIVATE PkgConfig::zlib)

fallway_release_application(v1)
fallway_command_test(v1-programs programs.sh)
fallway_command_test(v1-command command.sh)
