fallway_unit_test(replace SOURCES replace_test.c model.c PER_BACKEND LABELS threads)
fallway_unit_test(replace-matching SOURCES matching_test.c BACKENDS reference cpu-avx2)
fallway_unit_test(replace-rules SOURCES rules_test.c model.c INTERNAL)
target_link_options(test-replace-rules PRIVATE LINKER:--wrap=memcpy,--wrap=memmove)
fallway_unit_test(replace-rule-files SOURCES rule_file_test.c)
fallway_unit_test(replace-rewrite SOURCES rewrite_test.c LABELS threads)
# OpenCL on a CPU would take minutes over these gigabytes; on a GPU, run it with --backend opencl.
fallway_unit_test(replace-large SOURCES large_test.c BACKENDS reference cpu-avx2 cuda)
fallway_unit_test(replace-drop-in SOURCES drop_in_test.c LIBRARIES fallway-cuda-replace
                  PER_BACKEND LABELS threads)
# This one runs PoCL as it comes, with kernels specialised for each launch.
fallway_unit_test(pipeline SOURCES pipeline_test.c model.c BACKENDS opencl cuda
                  ENVIRONMENT POCL_WORK_GROUP_SPECIALIZATION=1)
fallway_command_test(replace-command command_test.sh BACKENDS cpu-avx2)
fallway_command_test(replace-files files_test.sh BACKENDS cpu-avx2)
fallway_manifest_test(words)
fallway_command_test(replace-wrapper wrapper_test.sh BACKENDS cpu-avx2 cuda)
fallway_fuzz_target(replace SOURCES fuzz.c)
fallway_fuzz_target(json-edit SOURCES fuzz_json_edit.c)
