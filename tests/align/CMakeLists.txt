fallway_unit_test(align-cases SOURCES cases.c LIBRARIES m PER_BACKEND)
fallway_unit_test(align SOURCES library.c PER_BACKEND)
fallway_command_test(align-command command_test.sh BACKENDS reference)
fallway_fuzz_target(align-sequences SOURCES fuzz_sequences.c)
fallway_fuzz_target(align-matrix SOURCES fuzz_matrix.c)
fallway_fuzz_target(align-profiles SOURCES fuzz_profiles.c)
fallway_unit_test(align-sites SOURCES sites.c PER_BACKEND)
fallway_unit_test(align-reading SOURCES reading.c LABELS threads)
fallway_manifest_test(sequences)

# The other tests run the kernels that this processor is given. These skip if it lacks the set.
foreach(kernels avx2 avx512-amd avx512-intel)
  fallway_add_test(align-kernels-${kernels} ENVIRONMENT FALLWAY_REQUIRED_BACKENDS=
    COMMAND $<TARGET_FILE:test-conformance> --backend cpu-avx2 --filter align/ --setup main
            --set cpu-avx2.option.kernels=${kernels})
endforeach()
