fallway_unit_test(example-server SOURCES server.c LIBRARIES fallway-test-rig)
add_dependencies(test-example-server example-server)
