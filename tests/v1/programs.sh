#!/usr/bin/env bash
# A plugin and an application built on the headers of version 1.0, with today's library.

# shellcheck source=../support/command.sh
source "$(dirname "$0")/../support/command.sh"

here=$FALLWAY_SOURCE_DIR/tests/v1
plugins=$FALLWAY_BUILD_DIR/lib/test-plugins

test_the_plugin_conforms() {
    expect_status 0 fallway check "$plugins/v1.so" --effort 0.1 --set fallway.cache_dir="$PWD/cache" \
        --skip huge-job --filter -answers,-edges,-short,greedy-b,crush-v1,short-pairs
    local operation
    for operation in replace tokenize decompress align; do
        grep -qE "^ +$operation/[^ ]+ +ok" <<<"$out" || fail "no $operation case ran"
    done
}

test_the_plugin_reads_its_options_and_logs() {
    expect_output b fallway replace a b --backend v1 --set fallway.plugin_path="$plugins" \
        --set v1.option.greeting=hello <<<a
    expect_contains "$err" hello
}

test_the_application_runs() {
    expect_status 0 test-v1-application "$here/stored" "$plugins"
}

compare_with_copy() {
    python3 "$here/compare_headers.py" "$here/include" include
}

copy_todays_headers() {
    rm -rf include
    cp -r "$FALLWAY_SOURCE_DIR"/{host,plugin-api}/include .
}

test_todays_headers_keep_every_declaration() {
    need_program python3
    copy_todays_headers
    expect_status 0 compare_with_copy
}

# expect_break HEADER SED_SCRIPT PART_OF_MESSAGE
expect_break() {
    copy_todays_headers
    sed -i "$2" "include/$1"
    expect_error 1 "$3" compare_with_copy
}

test_the_comparison_sees_each_kind_of_break() {
    need_program python3
    expect_break fallway/engine.h 's/FWY_CANCELLED = 8/FWY_CANCELLED = 9/' "FWY_CANCELLED was"
    expect_break fallway/replace.h 's/    uint64_t start;/    uint64_t first, start;/' options.start
    expect_break fallway/replace.h 's/    bool escapes;/    bool escapes, more;/' "options.more lies within"
    expect_break fallway/replace.h 's/    uint64_t last;/    uint64_t last, more;/' "fwy_matches was"
    expect_break fallway/engine.h 's/    uint64_t work;/    double work;/' "work is retyped"
    expect_break fallway/engine.h 's/fwy_report_clear(/fwy_report_reset(/' fwy_report_clear
    expect_break fallway/buffers.h 's/stream, uint64_t size/stream, uint32_t size/' fwy_stream_expect
    expect_break fallway/plugin.h 's/"fallway.retain"/"retain"/' FWY_RETAIN_TABLE
    expect_break fallway/plugin/align.h 's/NODES 32768/NODES 65536/' FWY_ALIGN_MAX_NODES

    copy_todays_headers
    sed -i 's/^} fwy_call;/    uint64_t more;\n&/' include/fallway/engine.h
    expect_status 0 compare_with_copy
}

run_tests
