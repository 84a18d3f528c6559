#!/bin/bash
# A GPU backend's kernels in the cache.
# shellcheck source=tests/support/command.sh
source "$(dirname "$0")/../support/command.sh"

replace() {
    expect_output "a dog" fallway replace cat dog input --set "fallway.cache_dir=$PWD/root" \
        --set fallway.log=debug --set cuda.option.kernels=nvrtc
}

test_kernels_are_compiled_only_when_the_cache_lacks_them() {
    echo "a cat" >input
    replace
    expect_contains "$err" "compiled kernels"
    replace
    expect_contains "$err" "loaded cached kernels"
    [[ $err != *"compiled kernels"* ]] || fail "the second run compiled: $err"

    find "root/$FALLWAY_BACKENDS-kernels" -type f -exec truncate -s -1 {} +
    replace
    expect_contains "$err" "compiled kernels"
}

run_tests
