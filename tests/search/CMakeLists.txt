fallway_unit_test(search SOURCES library.c samples.c LIBRARIES m BACKENDS cpu-avx2 opencl cuda)
fallway_unit_test(search-calibration SOURCES calibration.c samples.c LIBRARIES m BACKENDS cpu-avx2)
fallway_command_test(search-command command_test.sh BACKENDS reference)
