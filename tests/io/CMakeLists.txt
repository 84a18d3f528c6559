fallway_unit_test(io-reader SOURCES reader_test.c)
fallway_unit_test(io-output SOURCES output_test.c INTERNAL)
target_link_options(test-io-output PRIVATE LINKER:--wrap=openat)
fallway_command_test(io-command command_test.sh BACKENDS reference)
