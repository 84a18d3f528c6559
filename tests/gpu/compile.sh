#!/usr/bin/env bash
# Every program compiles for the CUDA target $TARGET. What the build has compiled for embedding is
# taken from its folder, and not compiled again.

# shellcheck source=../support/command.sh
source "$(dirname "$0")/../support/command.sh"

test_every_kernel_file_is_listed_and_compiles() {
    local folder=$FALLWAY_BUILD_DIR/plugins/cuda launcher=()
    # Without the loader's cache, NVRTC finds its builtins as it does in a pip environment.
    ! command -v ld.so >/dev/null || launcher=(ld.so --inhibit-cache)
    expect_status 0 "${launcher[@]}" "$folder/fallway-cuda-embedder" "$NVRTC" "$TARGET" \
        "$folder/compiled" code.c
    expect_equal "$(grep -oP '^\{"\K\w+' code.c | sort -u)" \
        "$(find "$FALLWAY_SOURCE_DIR/plugins/gpu" -name '*.c[lu]' ! -name portable.cl -printf '%f\n' |
            cut -d. -f1 | sort)"
}

run_tests
