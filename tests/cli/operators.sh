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
    expect_contains "$err" "error: x is skipped"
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

# expect_shown SECTION KEY VALUE ORIGIN: in $out.
expect_shown() {
    expect_equal "$(sed -n "/^\[$1\]/,/^\$/p" <<<"$out" | grep "^$2 =" | tr -s ' ')" "$2 = $3 ; $4"
}

# shellcheck disable=SC2016 # variables' names
test_show_gives_each_setting_its_origin() {
    printf '[fallway]\nlog = info\nverify = 5%%\n[cuda]\ntimeout = 1s\ntimeout = 2s\n' >site.ini
    printf 'min_work = 1M\noption.x = y\n[align]\nmin_work.cuda = 7\n' >>site.ini
    FALLWAY_LOG=error FALLWAY_BACKENDS=cuda,opencl expect_status 0 \
        fallway config show site.ini --threads 8 --set opencl.verify=off
    expect_shown fallway log error '$FALLWAY_LOG'
    expect_shown fallway threads 8 'the setting "fallway.threads=8"'
    expect_shown fallway cache_dir "$XDG_CACHE_HOME/fallway" default
    expect_shown cuda timeout 2s site.ini:6
    expect_shown cuda isolation process default
    expect_shown cuda verify 5% site.ini:3
    expect_shown cuda option.x y site.ini:8
    expect_shown opencl verify off 'the setting "opencl.verify=off"'
    expect_shown align backends cuda,opencl '$FALLWAY_BACKENDS'
    expect_shown align min_work.cuda 7 site.ini:10
    expect_shown replace min_work.cuda 1M site.ini:7
    expect_shown replace min_work.opencl 2048M default
}

test_what_show_prints_reads_back_the_same() {
    local file
    for file in "$FALLWAY_SOURCE_DIR"/{conf/{,examples/}*.ini,tests/v1/stored/every-key.ini}; do
        { cat "$file" && printf '[reference]\noption.note = %s\n' \''a ; "b" #'\'; } >given.ini
        fallway config show given.ini -o shown.ini 2>/dev/null
        diff <(sed 's/ *; [^;]*$//' shown.ini) \
            <(fallway config show shown.ini 2>/dev/null | sed 's/ *; [^;]*$//')
    done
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
