fallway_unit_test(tiles-cases SOURCES cases_test.c sample.c PER_BACKEND)
fallway_unit_test(tiles-formats SOURCES formats_test.c sample.c PER_BACKEND)
fallway_unit_test(tiles-containers SOURCES containers_test.c sample.c BACKENDS reference cpu-avx2)
fallway_unit_test(tiles-writers SOURCES writers_test.c sample.c
                  LABELS threads)
fallway_unit_test(tiles-blame SOURCES blame_test.c LIBRARIES fallway-test-rig)
fallway_command_test(tiles-command command_test.sh BACKENDS cpu-avx2)
fallway_fuzz_target(tiles SOURCES fuzz_tiles.c)
fallway_fuzz_target(containers SOURCES fuzz_containers.c)
