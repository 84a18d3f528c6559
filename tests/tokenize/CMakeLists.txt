fallway_unit_test(tokenize SOURCES tokenize_test.c PER_BACKEND)
fallway_unit_test(tokenize-cases SOURCES cases.c PER_BACKEND)
fallway_unit_test(tokenize-vocab SOURCES vocab_test.c)
fallway_unit_test(tokenize-failures SOURCES failure_test.c LIBRARIES fallway-test-rig
                  BACKENDS cpu-avx2)
fallway_unit_test(tokenize-islands SOURCES islands_test.c LIBRARIES fallway-test-rig
                  BACKENDS cpu-avx2)
fallway_command_test(tokenize-command command_test.sh BACKENDS cpu-avx2)
fallway_manifest_test(models)
fallway_fuzz_target(tokenize SOURCES fuzz.c)
if(FALLWAY_PYTHON AND NOT FALLWAY_SANITIZE)
  fallway_add_test(tokenize-peers COMMAND ${FALLWAY_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/compare.py)
endif()
