#!/usr/bin/env bash
# Every OpenCL program compiles to machine code for an AMD GPU, under each set of build options.
#
#     amdgcn.sh CLANG LIBCLC_FOLDER

# shellcheck source=../support/command.sh
source "$(dirname "$0")/../support/command.sh"

clang=$1
libclc=$2

test_every_program_compiles_with_nothing_left_undefined() {
    test-opencl-sources
    local source
    for source in *.cl; do
        echo "$source $(<"${source%.cl}.options")"
        "$clang" -target amdgcn-mesa-mesa3d -mcpu=gfx906 -O2 -nogpulib "@${source%.cl}.options" \
            -Xclang -mlink-builtin-bitcode -Xclang "$libclc/gfx906-amdgcn-mesa-mesa3d.bc" \
            -c "$source" -o kernels.o
        expect_output "" nm --undefined-only kernels.o
    done
}

run_tests
