#!/usr/bin/env bash
# An application built on the headers of version 1.1, with today's library.

# shellcheck source=../support/command.sh
source "$(dirname "$0")/../support/command.sh"

here=$FALLWAY_SOURCE_DIR/tests/v1.1

test_the_application_runs() {
    expect_status 0 test-v1.1-application "$here/stored"
}

test_todays_headers_keep_every_declaration() {
    need_program python3
    expect_status 0 python3 "$here/../v1/compare_headers.py" "$here/include" \
        "$FALLWAY_SOURCE_DIR"/{host,plugin-api}/include
}

run_tests
