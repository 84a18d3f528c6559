fallway_unit_test(health SOURCES health.c LIBRARIES fallway-test-rig)
fallway_unit_test(counters SOURCES counters.c LIBRARIES fallway-test-rig)
fallway_unit_test(reload SOURCES reload.c LIBRARIES fallway-test-rig LABELS threads)
fallway_unit_test(reload-allocations INTERNAL SOURCES reload_allocations.c
                  LIBRARIES fallway-test-refusals)
fallway_command_test(command-health command.sh)
