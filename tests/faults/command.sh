#!/usr/bin/env bash
# The command when a backend fails: the result, the messages and the exit status.

# shellcheck source=../support/command.sh
source "$(dirname "$0")/../support/command.sh"

write_ini() {
    cat >fallway.ini <<END
[fallway]
backends = $1
plugin_path = $FALLWAY_BUILD_DIR/lib/fallway-test

[faulty]
option.fault = $2
timeout = 200ms
END
    printf 'one cat\n' >text
}

test_the_next_backend_answers() {
    local fault
    for fault in segfault abort exit kill hang error; do
        write_ini "faulty, reference" "$fault"
        expect_output "one dog" fallway replace cat dog text --config fallway.ini --explain
        expect_contains "$err" "warning: faulty failed"
        expect_contains "$err" "reference"
    done
}

test_with_no_backend_left_there_is_no_output_file() {
    write_ini faulty segfault
    expect_error 3 "signal 11" fallway replace cat dog text -o result --config fallway.ini
    expect_files fallway.ini text
}

run_tests
