fallway_test_program(conformance SOURCES main.c)
# A huge job takes seconds on the reference, on OpenCL without a GPU, or under a sanitizer.
foreach(backend ${FALLWAY_TEST_BACKENDS})
  set(options "")
  if(FALLWAY_SANITIZE OR backend MATCHES "^(reference|opencl)$")
    set(options --skip huge-job)
  endif()
  # Most of the time on OpenCL goes to kernels, which a sanitizer does not see.
  if(FALLWAY_SANITIZE AND backend STREQUAL opencl)
    list(APPEND options --effort 0.3)
  endif()
  foreach(operation replace tokenize decompress align)
    fallway_add_test(conformance-${operation} BACKENDS ${backend}
      COMMAND $<TARGET_FILE:test-conformance> --filter ${operation}/ --backend ${backend}
              ${options})
  endforeach()
endforeach()
fallway_add_test(conformance-huge-jobs BACKENDS opencl
  COMMAND test-conformance --filter set-huge-job,greedy-huge-job --setup main --backend opencl)
# The decoders run faster by more than it costs PoCL to specialise them.
set_property(TEST conformance-decompress.opencl APPEND PROPERTY
             ENVIRONMENT POCL_WORK_GROUP_SPECIALIZATION=1)
fallway_command_test(conformance-verdicts verdicts.sh)
