#!/usr/bin/env bash
# Where the real cuda plugin takes its code from, over the stand-in driver. $TARGETS are embedded.

# shellcheck source=../support/command.sh
source "$(dirname "$0")/../support/command.sh"

unset VIRTUAL_ENV CONDA_PREFIX CUDA_HOME CUDA_PATH
empty_library=$STAND_IN_DIR/libnvrtc.so.12
# Libraries that export nothing hide any NVRTC on the loader's path.
mkdir "$scratch/driver"
cp "$STAND_IN_DIR/libcuda.so.1" "$empty_library" "$scratch/driver"
cp "$empty_library" "$scratch/driver/libnvrtc.so.13"

# install_nvrtc PATH
install_nvrtc() {
    install -D "$STAND_IN_DIR/libnvrtc.so.13" "$1"
}

# run_job [OPTION...]: the stand-in's kernels do nothing, so this ends at the known-answer test.
# $err then holds the plugin's log, and the loader's list of what it was asked for.
run_job() {
    LD_LIBRARY_PATH=$scratch/driver LD_DEBUG=files expect_output b fallway replace a b --explain \
        --set fallway.backends=cuda,reference --set cuda.min_work=0 --set fallway.log=debug \
        --set "fallway.cache_dir=$PWD/cache" "$@" <<<a
}

# expect_compiler PATH [OPTION...]
expect_compiler() {
    run_job --set cuda.option.kernels=nvrtc "${@:2}"
    expect_contains "$err" "using the compiler $PWD/$1"
    expect_contains "$err" "compiled kernels"
    rm -r cache
}

# expect_embedded TARGET
expect_embedded() {
    [[ ,$TARGETS, == *,$1,* ]] || skip "$1 is not in FALLWAY_CUDA_TARGETS"
    run_job
    expect_contains "$err" "using the embedded code for $1"
    expect_contains "$err" "loaded prebuilt kernels"
    expect_contains "$err" known-answer
    expect_contains "$err" file=libcuda.so.1
    [[ $err != *libnvrtc* && ! -e cache/cuda-kernels ]] || fail "a compiler was used: $err"
}

test_a_current_card_needs_only_the_driver() {
    expect_embedded sm_90
}

test_a_later_card_needs_only_the_driver() {
    STAND_IN_FAULT=later-device expect_embedded compute_90
}

test_an_old_card_is_told_both_reasons() {
    export VIRTUAL_ENV=$PWD STAND_IN_FAULT=old-device
    run_job --set cuda.option.kernels=embedded
    expect_contains "$err" "no code is embedded for sm_50"
    [[ $err != *libnvrtc* ]] || fail "a compiler was looked for: $err"
    install_nvrtc lib/libnvrtc.so.13
    run_job
    [[ $err == *"using the compiler"* ]] && skip "this machine has an NVRTC for old cards"
    expect_contains "$err" "no code is embedded for sm_50, and NVRTC"
}

test_nvrtc_is_found_in_an_active_environment() {
    local library
    for library in lib/python3.12/site-packages/nvidia/cu13/lib lib; do
        library="an [env]/$library/libnvrtc.so.13"
        install_nvrtc "$library"
        VIRTUAL_ENV="$PWD/an [env]" expect_compiler "$library"
        CONDA_PREFIX="$PWD/an [env]" expect_compiler "$library"
    done
}

test_nvrtc_is_found_in_the_environment_that_holds_the_package() {
    local site=env/lib/python3.12/site-packages library
    install -Dt "$site/_fallway/lib/fallway" "$FALLWAY_BUILD_DIR/lib/fallway/cuda.so"
    for library in "$site"/{../..,nvidia/cu13/lib}/libnvrtc.so.13; do
        install_nvrtc "$library"
        expect_compiler "$library" --set "cuda.plugin=$PWD/$site/_fallway/lib/fallway/cuda.so"
    done
}

test_an_nvrtc_newer_than_the_driver_is_not_loaded() {
    local wheels=lib/python3.10/site-packages/nvidia
    install_nvrtc $wheels/cu13/lib/libnvrtc.so.13
    install_nvrtc $wheels/cuda_nvrtc/lib/libnvrtc.so.12
    STAND_IN_FAULT=no-compiler VIRTUAL_ENV=$PWD \
        expect_compiler $wheels/cuda_nvrtc/lib/libnvrtc.so.12
    [[ $err != *libnvrtc.so.13* ]] || fail "NVRTC 13 was opened under a driver for CUDA 12"
}

test_a_relative_environment_is_ignored() {
    install_nvrtc env/lib/libnvrtc.so.13
    VIRTUAL_ENV="env" run_job --set cuda.option.kernels=nvrtc
    [[ $err != *env/lib/libnvrtc* ]] || fail "code was loaded from the working directory"
}

test_a_misspelt_choice_is_refused() {
    fallway info --backend cuda --set cuda.option.kernels=ptx >report 2>&1 || true
    expect_contains "$(<report)" "option.kernels must be auto, embedded or nvrtc, not 'ptx'"
}

run_tests
