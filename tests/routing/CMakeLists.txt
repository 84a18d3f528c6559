fallway_unit_test(routing INTERNAL SOURCES routing.c LIBRARIES fallway-test-rig fallway-test-clock)
fallway_command_test(calibrate calibrate.sh)
