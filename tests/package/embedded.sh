#!/usr/bin/env bash
# Fallway inside another project's build. FetchContent ends in add_subdirectory, so covers that too.
# It is built as on a machine with neither CUDA nor OpenCL.

# shellcheck source=../support/command.sh
source "$(dirname "$0")/../support/command.sh"

test_fetch_content() {
    make_repository fallway
    expect_status 0 cmake -S "$FALLWAY_SOURCE_DIR/tests/package/app" -B build \
        -DREPOSITORY="file://$PWD/fallway" -DCMAKE_DISABLE_FIND_PACKAGE_{CUDAToolkit,OpenCL}=ON
    expect_contains "$out" "leaves out the cuda plugin"
    expect_contains "$out" "leaves out the opencl plugin"
    expect_status 0 cmake --build build --target app app-static --parallel 2
    expect_output "the Bard" build/app
    expect_output "the Bard" build/app-static
}

test_the_tests_and_benchmarks_need_neither_too() {
    expect_status 0 cmake -S "$FALLWAY_SOURCE_DIR" -B . \
        -DCMAKE_DISABLE_FIND_PACKAGE_{CUDAToolkit,OpenCL}=ON
    ! grep -rlE 'fallway-(cuda|opencl)-device|libOpenCL' --include=link.txt --include=build.ninja . ||
        fail "something still links a GPU plugin's parts"
}

run_tests
