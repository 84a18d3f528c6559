fallway_unit_test(search SOURCES library.c samples.c LIBRARIES m BACKENDS cpu-avx2 opencl cuda)
fallway_add_test(search-threads COMMAND $<TARGET_FILE:test-search> --backend cpu-avx2 LABELS threads)
add_dependencies(fallway-thread-tests test-search)
# It is long under a sanitizer, and reaches no code that the others do not.
if(NOT FALLWAY_SANITIZE)
  fallway_unit_test(search-calibration SOURCES calibration.c samples.c BACKENDS cpu-avx2)
endif()
fallway_command_test(search-command command_test.sh BACKENDS reference)
