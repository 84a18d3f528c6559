fallway_unit_test(json-record SOURCES json_record_test.c INTERNAL)
fallway_manifest_test(records)
fallway_command_test(corpus-command command_test.sh BACKENDS cpu-avx2)
