#!/usr/bin/env bash
# On an emulated CPU with no AVX2, everything loads, and the reference gives the same answers.

# shellcheck source=../support/command.sh
source "$(dirname "$0")/../support/command.sh"

old_fallway() {
    qemu-x86_64 -cpu qemu64 "$(command -v fallway)" "$@" --backend cpu-avx2,reference --explain
}

expect_same_on_an_old_cpu() {
    expect_status 0 old_fallway "$@"
    expect_contains "$err" "this CPU lacks AVX2"
    [[ -n $out ]] || fail "no output from: $*"
    expect_equal "$out" "$(fallway "$@")"
}

test_all_four_operations() {
    need_program qemu-x86_64
    seq 20000 >text
    printf '%s\n' 0 1 2 10 11 >tokens
    printf '>a\nMKWCHYFWPDEG\n>b\nMKWHYFWPEG\n' >proteins.fa
    fallway vocab build tokens -o tokens.dat
    fallway compress --format cgpu text -o text.cgpu

    expect_same_on_an_old_cpu replace 12 twelve text
    expect_same_on_an_old_cpu tokenize --vocab tokens.dat --unknown-id 1 text
    expect_same_on_an_old_cpu decompress text.cgpu
    expect_same_on_an_old_cpu align proteins.fa proteins.fa
}

run_tests
