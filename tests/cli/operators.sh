#!/usr/bin/env bash
# `fallway info` and `fallway config`.

# shellcheck source=../support/command.sh
source "$(dirname "$0")/../support/command.sh"

two=(--backend "x,reference" --set x.plugin=absent)

test_info_says_why_a_backend_is_skipped() {
    expect_status 0 fallway info "${two[@]}"
    expect_contains "$out" "$FALLWAY_CONFIG"
    expect_contains "$out" "x: unavailable"
    expect_contains "$out" "no absent.so in"
    expect_contains "$out" "reference: available"
    expect_contains "$out" "replace:literal"
    expect_equal "$err" ""
}

test_info_as_json() {
    need_program jq
    fallway info --json "${two[@]}" --set $'fallway.plugin_path=/quo\\te\t\xff' >info.json
    expect_output '[["x",false,true],["reference",true,false]]' \
        jq -c '[.backends[] | [.name, .available, .reason != ""]]' info.json
    expect_output $'/quo\\te\t?' jq -r '.plugin_folders[0]' info.json
    expect_output 0 jq '.backends[1].counters.fallbacks.failed' info.json
}

test_a_machine_without_a_gpu_stays_quiet() {
    expect_status 0 env OCL_ICD_VENDORS="$PWD" CUDA_VISIBLE_DEVICES= fallway replace a b <<<a
    expect_equal "$out$err" b
}

test_the_shipped_files_are_valid() {
    local file
    for file in "$FALLWAY_SOURCE_DIR"/conf/{,examples/}*.ini; do
        expect_status 0 fallway config check "$file" --backend reference
        expect_contains "$out" "$file: ok"
    done
}

test_check_covers_a_plugins_own_options() {
    printf '[fallway]\nbackends = acme\n[acme]\nplugin = %s\noption.label = x\n' \
        "$FALLWAY_BUILD_DIR/lib/test-plugins/acme.so" >acme.ini
    expect_output "acme.ini: ok" fallway config check acme.ini
    sed -i s/label/lable/ acme.ini
    expect_error 2 "acme.ini:5" fallway config check --config acme.ini
    expect_contains "$err" "option.label"
}

test_the_manual_has_every_key() {
    local key count=0
    for key in $(fallway config keys | sed -n 's/^  \([a-z_]\+\).*/\1/p'); do
        grep -q "fB$key" "$FALLWAY_BUILD_DIR/man/fallway.ini.5" || fail "no $key"
        grep -q "\`$key" "$FALLWAY_SOURCE_DIR/docs/operators.md" || fail "no $key in the docs"
        count=$((count + 1))
    done
    ((count > 20))
}

run_tests
