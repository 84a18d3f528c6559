fallway_unit_test(cache INTERNAL SOURCES cache.c)
fallway_command_test(cache-command command.sh)
fallway_command_test(cache-kernels kernels.sh BACKENDS opencl cuda)
