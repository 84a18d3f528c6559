fallway_unit_test(health SOURCES health.c LIBRARIES fallway-test-rig)
fallway_unit_test(counters SOURCES counters.c LIBRARIES fallway-test-rig)
fallway_command_test(command-health command.sh)
