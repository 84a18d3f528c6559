#!/usr/bin/env bash
# Fallway inside another project's build. FetchContent ends in add_subdirectory, so covers that too.

# shellcheck source=../support/command.sh
source "$(dirname "$0")/../support/command.sh"

test_fetch_content() {
    make_repository fallway
    expect_status 0 cmake -S "$FALLWAY_SOURCE_DIR/tests/package/app" -B build \
        -DREPOSITORY="file://$PWD/fallway" -DCMAKE_DISABLE_FIND_PACKAGE_CUDAToolkit=ON
    expect_status 0 cmake --build build --target app --parallel 2
    expect_output "the Bard" build/app
}

run_tests
