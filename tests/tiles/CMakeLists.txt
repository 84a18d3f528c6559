fallway_unit_test(tiles-cases SOURCES cases_test.c sample.c PER_BACKEND)
fallway_unit_test(tiles-formats SOURCES formats_test.c sample.c PER_BACKEND)
fallway_unit_test(tiles-frames SOURCES frames_test.c sample.c PER_BACKEND
                  LIBRARIES PkgConfig::lz4 PkgConfig::snappy PkgConfig::zstd)
fallway_unit_test(tiles-containers SOURCES containers_test.c sample.c BACKENDS reference cpu-avx2)
fallway_unit_test(tiles-writers SOURCES writers_test.c sample.c
                  LABELS threads)
fallway_unit_test(tiles-blame SOURCES blame_test.c LIBRARIES fallway-test-rig)
fallway_command_test(tiles-command command_test.sh BACKENDS cpu-avx2)

set(decoder ${PROJECT_SOURCE_DIR}/plugins/reference/tiles/blocks.c
            ${PROJECT_SOURCE_DIR}/plugins/reference/tiles/decoder.c)
set_source_files_properties(${decoder} PROPERTIES COMPILE_OPTIONS -fsanitize-coverage=trace-pc)
fallway_unit_test(tiles-empty-blocks SOURCES empty_blocks_test.c ${decoder}
                  LIBRARIES Fallway::plugin-api)
target_include_directories(test-tiles-empty-blocks PRIVATE ${PROJECT_SOURCE_DIR}/plugins)

fallway_fuzz_target(tiles SOURCES fuzz_tiles.c)
fallway_fuzz_target(containers SOURCES fuzz_containers.c)
