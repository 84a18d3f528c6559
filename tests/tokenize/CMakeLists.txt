fallway_unit_test(tokenize-cases SOURCES cases.c PER_BACKEND)
