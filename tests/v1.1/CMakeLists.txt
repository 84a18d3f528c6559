# What version 1.1 added, under the same rules as ../v1: nothing in include/ or stored/ ever changes.
fallway_release_application(v1.1)
fallway_command_test(v1.1-programs programs.sh)
fallway_command_test(v1.1-command command.sh)
