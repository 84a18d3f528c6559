fallway_test_program(conformance SOURCES main.c)
foreach(operation replace tokenize decompress align)
  fallway_add_test(conformance-${operation} PER_BACKEND
    COMMAND $<TARGET_FILE:test-conformance> --filter ${operation}/ --backend <BACKEND>)
endforeach()
# The decoders run faster by more than it costs PoCL to specialise them.
set_property(TEST conformance-decompress.opencl APPEND PROPERTY
             ENVIRONMENT POCL_WORK_GROUP_SPECIALIZATION=1)
fallway_command_test(conformance-verdicts verdicts.sh)
