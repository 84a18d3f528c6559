fallway_command_test(command-frame frame.sh)
fallway_command_test(command-operators operators.sh)
