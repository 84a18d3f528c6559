#!/usr/bin/env bash
# What did not run must never count as passed.

# shellcheck source=../support/command.sh
source "$(dirname "$0")/../support/command.sh"

absent=(--backend x --set x.plugin=absent)
partial=(--backend x --set "x.plugin=$FALLWAY_BUILD_DIR/lib/test-plugins/acme.so" --effort 0)

test_an_absent_backend_is_skipped_unless_it_is_required() {
    expect_status 77 test-conformance "${absent[@]}"
    expect_status 1 env FALLWAY_REQUIRED_BACKENDS=reference,x test-conformance "${absent[@]}"
}

test_a_declined_operation_is_skipped_unless_it_is_required() {
    expect_status 77 test-conformance "${partial[@]}" --filter replace/set-answers
    expect_status 1 test-conformance "${partial[@]}" --filter replace/set-answers --required
    expect_contains "$out" "x is required, and declined"
}

run_tests
