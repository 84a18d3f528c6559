#!/usr/bin/env bash
# `fallway calibrate`, and what a later run makes of it.

# shellcheck source=../support/command.sh
source "$(dirname "$0")/../support/command.sh"

test_calibration_feeds_the_fastest_policy() {
    local engine=(--backend "reference,cpu-avx2" --set "fallway.cache_dir=$PWD/cache")
    fallway info --backend cpu-avx2 --json | grep -q '"available": true' || skip "no AVX2"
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

run_tests
