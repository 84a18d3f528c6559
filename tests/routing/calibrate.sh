#!/usr/bin/env bash
# `fallway calibrate`, and what a later run makes of it.

# shellcheck source=../support/command.sh
source "$(dirname "$0")/../support/command.sh"

test_calibration_feeds_the_fastest_policy() {
    local engine=(--backend "reference,cpu-avx2" --set "fallway.cache_dir=$PWD/cache")
    [[ $(fallway info --backend cpu-avx2 --json) == *'"available": true'* ]] || skip "no AVX2"
    expect_status 0 fallway calibrate "${engine[@]}"
    for operation in replace tokenize decompress align; do
        expect_equal "$(grep -cE "^(reference|cpu-avx2) +$operation .*(B/s|CUPS)" <<<"$out")" 2
    done

    head -c 4000000 /dev/zero >zeros
    expect_status 0 fallway replace a b zeros -o same --explain "${engine[@]}"
    expect_contains "$err" reference
    [[ $err != *cpu-avx2* ]] || fail "priority should not reach cpu-avx2: $err"
    expect_status 0 fallway replace a b zeros -o same --explain "${engine[@]}" --set fallway.policy=fastest
    expect_contains "$err" "predicted"
    cmp zeros same
}

test_figures_that_cannot_be_saved_are_an_error() {
    local calibrate=(fallway calibrate --backend reference --set)
    touch file
    mkdir -m 777 shared
    expect_error 1 "cannot save the figures in the cache, $PWD/file" \
        "${calibrate[@]}" "fallway.cache_dir=$PWD/file"
    expect_error 1 'cannot save' "${calibrate[@]}" "fallway.cache_dir=$PWD/shared"
    expect_error 1 'cannot save' "${calibrate[@]}" "fallway.cache_dir=$PWD/new" --set fallway.cache_size=1
    expect_error 2 'cannot save' "${calibrate[@]}" fallway.cache_dir=off
    expect_error 3 'none was measured' "${calibrate[@]}" "reference.plugin=$PWD/missing.so"
}

run_tests
