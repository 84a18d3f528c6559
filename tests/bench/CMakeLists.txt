if(FALLWAY_BENCH)
  fallway_unit_test(bench-text SOURCES text_test.c LIBRARIES fallway-bench-support)
endif()
