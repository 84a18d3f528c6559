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

# The liar spoils every answer, and delivers several before a sample exposes it.
write_liar_ini() {
    write_ini "faulty, reference" wrong
    printf 'self_test = off\ntimeout = 1min\n[fallway]\nslice_size = 64K\nverify = 20%%\n' >>fallway.ini
    seq 3000000 >numbers
    tr 1 x <numbers >expected
}

test_a_file_that_a_liar_had_a_hand_in_is_made_again() {
    write_liar_ini
    expect_status 0 fallway replace 1 x numbers -o result --config fallway.ini
    expect_contains "$err" "faulty is retired"
    cmp result expected
    cp numbers second
    expect_status 0 fallway replace 1 x --in-place text numbers second --config fallway.ini
    cmp numbers expected
    cmp second expected
}

test_a_pipe_that_a_liar_has_fed_is_a_failure() {
    write_liar_ini
    expect_error 3 "cannot be trusted" fallway replace 1 x numbers --config fallway.ini
}

run_tests
