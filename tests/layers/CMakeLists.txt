if(NOT FALLWAY_SANITIZE)
  fallway_command_test(layers layers.sh)
endif()
