fallway_unit_test(json-record SOURCES json_record_test.c INTERNAL)
