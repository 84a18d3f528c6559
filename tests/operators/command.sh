#!/usr/bin/env bash
# What tells an operator that a machine is not doing what it was set up to do.

# shellcheck source=../support/command.sh
source "$(dirname "$0")/../support/command.sh"

plugins=$FALLWAY_BUILD_DIR/lib/fallway
faulty=(--backend "faulty,reference" --set "fallway.plugin_path=$plugins-test")

without_a_gpu() {
    OCL_ICD_VENDORS=$PWD CUDA_VISIBLE_DEVICES='' "$@"
}

test_health_needs_each_named_backend() {
    expect_status 0 fallway health "${faulty[@]}" --require faulty
    expect_contains "$out" "faulty: align: ok"
    expect_error 3 "faulty is required" \
        fallway health "${faulty[@]}" --require faulty --require reference --set faulty.option.fault=wrong
    expect_contains "$out" "faulty: replace: failed: it gave a wrong answer"
    expect_contains "$out" "reference: align: ok"
    expect_error 3 "cuda is required" without_a_gpu fallway health --require cuda
    expect_error 2 'did you mean "cuda"' fallway health --require cdua
    expect_status 0 without_a_gpu fallway health
    FALLWAY_BACKENDS=reference expect_error 3 "cuda is required, but is not among" \
        fallway health --set cuda.required=on
    FALLWAY_BACKENDS=reference expect_status 0 \
        fallway health --set cuda.required=on --set cuda.required=off
}

test_a_required_backend_stops_a_command() {
    echo cat >text
    expect_error 3 "cuda is required" \
        without_a_gpu fallway replace cat dog text -o result --set cuda.required=on
    expect_error 3 "cuda is required" without_a_gpu fallway health --set cuda.required=on
    expect_files text

    local format
    seq 200000 >numbers
    gzip -k numbers
    for format in bgzf gdeflate; do
        fallway compress --format $format numbers -o numbers.$format --backend reference
    done
    for format in gz bgzf gdeflate; do
        expect_error 3 "cuda is required" \
            without_a_gpu fallway decompress numbers.$format --set cuda.required=on
        expect_equal "$out" ""
    done
}

test_a_switch_is_read_as_people_write_it() {
    local word
    for word in On yes TRUE 1; do
        expect_error 3 "cuda is required" without_a_gpu fallway health --set cuda.required=$word
    done
    for word in OFF No false 0; do
        expect_status 0 fallway health --backend reference --set cuda.required=$word
    done
    expect_error 2 '"maybe" is neither on nor off' fallway health --set cuda.required=maybe
}

# expect_bad_plugin PLUGIN MESSAGE: even in the application's process, or if no job reaches it.
expect_bad_plugin() {
    local setting
    printf '[fallway]\nbackends = acme, reference\n[acme]\nplugin = %s\n' "$1" >acme.ini
    expect_error 2 "$2" fallway config check acme.ini
    expect_contains "$err" "acme.ini:4"
    for setting in acme.isolation=none acme.min_work=1G; do
        expect_output b fallway replace a b --config acme.ini --set $setting <<<a
        expect_contains "$err" "error: acme is skipped"
        expect_contains "$err" "$2"
        expect_equal "$(wc -l <<<"$err")" 1
    done
}

test_a_misspelt_or_missing_plugin_is_an_error() {
    expect_bad_plugin cdua "no cdua.so in"
    expect_bad_plugin "$PWD/acme.so" "No such file"
    echo "<html>Not found</html>" >acme.so
    expect_bad_plugin "$PWD/acme.so" "not a shared library"
}

test_a_library_that_is_no_plugin_of_ours_is_an_error() {
    local misfit
    for misfit in no-entry newer-abi hollow; do
        expect_error 2 "[faulty]" fallway config check "${faulty[@]}" --set faulty.plugin=$misfit
        expect_output b fallway replace a b "${faulty[@]}" --set faulty.plugin=$misfit <<<a
        expect_contains "$err" "error: faulty is skipped"
    done
}

test_a_plugin_that_is_cut_short_is_an_error() {
    local size whole
    whole=$(stat -c %s "$plugins/reference.so")
    for size in 10 200 5000 $((whole / 2)) $((whole - 1)); do
        head -c "$size" "$plugins/reference.so" >acme.so
        expect_bad_plugin "$PWD/acme.so" "cut short"
    done
    : >acme.so
    expect_bad_plugin "$PWD/acme.so" "is empty"
}

test_a_bundled_plugin_may_be_left_out_but_not_damaged() {
    mkdir -p bin lib/fallway
    cp "$FALLWAY_BUILD_DIR/bin/fallway" bin
    cp -a "$FALLWAY_BUILD_DIR"/lib/libfallway.so* lib
    cp "$plugins/reference.so" lib/fallway
    export LD_LIBRARY_PATH=$PWD/lib
    expect_status 0 bin/fallway config check
    expect_contains "$out" "no cuda.so in $PWD/lib/fallway"
    expect_equal "$err" ""
    head -c 5000 "$plugins/reference.so" >lib/fallway/cuda.so
    expect_error 2 "cuda.so is cut short" bin/fallway config check
}

test_a_machine_without_a_gpu_is_no_error() {
    expect_status 0 without_a_gpu fallway config check
    expect_contains "$out" "note: cuda cannot run here"
}

test_the_log_follows_the_environment() {
    expect_output b fallway replace a b --backend reference <<<a
    expect_equal "$err" ""
    FALLWAY_LOG=INFO expect_error 0 "fallway: info: reference started" \
        fallway replace a b --backend reference <<<a
    FALLWAY_LOG=info expect_output b fallway replace a b --set fallway.log=off <<<a
    [[ $err != *info* ]] || fail "$err"
    FALLWAY_LOG=warning expect_output b fallway replace a b --backend reference <<<a
    # shellcheck disable=SC2016 # the variable's name
    FALLWAY_LOG=inof expect_error 2 '$FALLWAY_LOG: log: "inof"' fallway info
}

test_the_log_as_json() {
    need_program jq
    FALLWAY_LOG=debug,json fallway replace a b "${faulty[@]}" --set faulty.option.fault=error \
        <<<a >/dev/null 2>log
    expect_output $'fallback faulty replace ordered: error\njob reference replace ' \
        jq -r 'select(.operation) | [.event, .backend, .operation, .reason] | join(" ")' log
    expect_output $'plugin\nstarted\nfailed\nfallback' \
        jq -r 'select(.backend == "faulty") | .event' log
    jq -es 'all(.pid > 0 and (.time | sub("\\.\\d{3}Z$"; "Z") | fromdate | now - . | fabs) < 600)' log

    FALLWAY_LOG=json fallway info --backend x --set $'x.plugin=/a"\\\n\xff' >/dev/null 2>log
    expect_equal "$(wc -l <log)" 1
    expect_status 0 jq -r '.level, .event, .reason' log
    expect_contains "$out" $'error\nbad_setting\n'
    expect_contains "$out" $'/a"\\\n?: No such file'
}

test_metrics_are_written_even_after_a_failure() {
    echo cat >text
    fallway replace cat dog text --backend reference --metrics done.prom
    grep -qx 'fallway_input_bytes_total{backend="reference",operation="replace"} 4' done.prom
    expect_status 3 without_a_gpu fallway health --require cuda --metrics failed.prom
    grep -qx 'fallway_backend_available{backend="cuda"} 0' failed.prom
    expect_error 2 "would overwrite" fallway replace cat dog text --metrics text
    expect_error 1 "no/such" fallway replace cat dog text -o result --metrics no/such.prom
    expect_files text done.prom failed.prom
    expect_equal "$(<text)" cat
}

test_metrics_replace_only_metrics() {
    mkdir folder
    echo cat | tee text >folder/text
    printf 'cat\tdog\n' >rules.tsv
    printf '[UNK]\ncat\n' >vocab.txt
    printf '[fallway]\nbackends = reference\n' >f.ini
    cp -r . ../before-metrics
    expect_error 2 "would overwrite" fallway replace --rules rules.tsv text --metrics rules.tsv
    expect_error 2 "would overwrite" fallway tokenize --vocab vocab.txt text --metrics vocab.txt
    expect_error 2 "would overwrite" fallway replace cat dog -i folder --metrics folder/text
    expect_error 2 "would overwrite" fallway health --config f.ini --metrics f.ini
    expect_error 2 "would overwrite" fallway replace cat dog text --config f.ini --counts f.ini
    # shellcheck disable=SC2094 # that is the mistake
    expect_error 2 "would overwrite" fallway replace cat dog --metrics text <text
    diff -r . ../before-metrics
    rm -r ../before-metrics
    expect_error 1 "would overwrite" fallway replace cat dog text --counts both --metrics both
    expect_equal "$(<both)" $'1\t1'
}

test_metrics_show_every_failure_of_health() {
    local health=(fallway health "${faulty[@]}" --require faulty --metrics m.prom) fault
    expect_status 0 "${health[@]}"
    grep -qx 'fallway_backend_healthy{backend="faulty"} 1' m.prom
    expect_equal "$(grep -c ^fallway_backend_healthy m.prom)" 1
    for fault in no-memory decline error; do
        expect_error 3 "faulty is required" "${health[@]}" --set faulty.option.fault=$fault
        grep -qx 'fallway_backend_healthy{backend="faulty"} 0' m.prom
    done
    expect_error 2 tiemout "${health[@]}" --set faulty.tiemout=1
    expect_equal "$(<m.prom)" ""
}

test_promtool_accepts_the_metrics() {
    need_program promtool
    fallway info --prometheus --backend acme,cuda,reference \
        --set "acme.plugin=$FALLWAY_BUILD_DIR/lib/test-plugins/acme.so" \
        --set $'acme.option.label=a "b" \\ \n\xff' >info.prom
    grep -qF 'a \"b\" \\ \n?' info.prom
    expect_output "" promtool check metrics <info.prom
    fallway replace a b "${faulty[@]}" --set faulty.option.fault=error --metrics run.prom <<<a
    expect_output "" promtool check metrics <run.prom
}

run_tests
