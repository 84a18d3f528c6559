fallway_unit_test(config SOURCES settings_test.c INTERNAL)
fallway_fuzz_target(ini SOURCES fuzz_ini.c)

# LeakSanitizer cannot inspect a privileged process.
if(NOT FALLWAY_SANITIZE)
  fallway_test_program(print-backends SOURCES print_backends.c INTERNAL)
  fallway_command_test(config-privileged privileged.sh)
endif()
