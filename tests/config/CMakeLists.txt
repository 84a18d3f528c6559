fallway_unit_test(config SOURCES settings_test.c INTERNAL)
