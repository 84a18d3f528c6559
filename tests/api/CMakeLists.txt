fallway_unit_test(api-conventions SOURCES conventions.c)
