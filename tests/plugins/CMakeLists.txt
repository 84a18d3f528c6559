fallway_plugin(relay relay.c)
set_target_properties(fallway-relay PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${FALLWAY_LIB_DIR}/fallway-test)
target_link_libraries(fallway-relay PRIVATE ${CMAKE_DL_LIBS})

fallway_unit_test(plugin-progress SOURCES progress.c
                  LIBRARIES Fallway::plugin-api ${CMAKE_DL_LIBS} BACKENDS reference cpu-avx2)
set_target_properties(test-plugin-progress PROPERTIES ENABLE_EXPORTS ON)
add_dependencies(test-plugin-progress fallway-relay)

fallway_unit_test(eventcount SOURCES eventcount.c ${PROJECT_SOURCE_DIR}/plugins/cpu/eventcount.c
                  LIBRARIES Fallway::plugin-api LABELS threads)
target_include_directories(test-eventcount PRIVATE ${PROJECT_SOURCE_DIR}/plugins)
