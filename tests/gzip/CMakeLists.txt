fallway_unit_test(gzip-streams SOURCES streams_test.c streams.c INTERNAL LIBRARIES PkgConfig::isal
                  PER_BACKEND LABELS threads)
