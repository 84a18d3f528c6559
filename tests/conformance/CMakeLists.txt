fallway_test_program(conformance SOURCES main.c)
foreach(operation replace tokenize decompress align)
  fallway_add_test(conformance-${operation} PER_BACKEND
    COMMAND $<TARGET_FILE:test-conformance> --filter ${operation}/ --backend <BACKEND>)
endforeach()
fallway_command_test(conformance-verdicts verdicts.sh)
