fallway_unit_test(json-record SOURCES json_record_test.c INTERNAL)
fallway_manifest_test(records)
fallway_command_test(corpus-command command_test.sh BACKENDS cpu-avx2)
fallway_unit_test(corpus-pipeline INTERNAL SOURCES pipeline_test.c LIBRARIES fallway-test-rig
                  LABELS threads)
target_link_options(test-corpus-pipeline PRIVATE LINKER:--wrap=calloc,--wrap=realloc)
