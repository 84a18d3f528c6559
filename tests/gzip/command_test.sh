#!/bin/bash
# fallway decompress on plain gzip, with and without an index.
# shellcheck source=tests/support/command.sh
source "$(dirname "$0")/../support/command.sh"

STORED=$(realpath "$(dirname "$0")/stored")
readonly STORED

make_file() {
    seq 1 "${1:-60000}" >text
    gzip -1 <text >text.gz
}

test_an_index_reads_the_middle() {
    make_file 3000000
    fallway decompress --index text.gz | cmp - text
    expect_files text text.gz text.gz.fwi
    fallway decompress text.gz --range 20M: | cmp - text 0 20M

    # Only the index can get past this.
    printf '\377\377\377\377' | dd of=text.gz bs=1 seek=10 conv=notrunc status=none
    expect_output 3000000 fallway decompress text.gz --range $(($(wc -c <text) - 8)):
    expect_error 1 "text.gz: going by the index text.gz.fwi: the index is stale" \
        fallway decompress text.gz --range 0:1
    expect_error 1 "damaged at byte 10" fallway decompress text.gz --range 20M:1 --index-file ''
}

test_a_pipe_is_indexed_too() {
    make_file
    expect_error 2 "needs --index-file" fallway decompress --index <text.gz
    fallway decompress --index --index-file index -o back < <(cat text.gz)
    cmp back text
    expect_output 60000 fallway decompress text.gz --index-file index --range 348888:
}

test_a_range_needs_no_index() {
    make_file
    expect_output 60000 fallway decompress text.gz --range 348888:
    expect_output 60000 fallway decompress --range 348888: <text.gz
    expect_error 1 "past the end of the 348894 plain bytes" fallway decompress text.gz --range 1M:1
    expect_files text text.gz
}

test_a_rewritten_file_outdates_its_index() {
    make_file
    fallway decompress --index text.gz >/dev/null
    gzip -1 <text >>text.gz
    expect_error 1 "the index is stale" fallway decompress text.gz --range 0:1 -o part
    fallway decompress --index text.gz >/dev/null
    expect_output 1 fallway decompress text.gz --range 348894:1
    expect_error 1 "not an index of plain gzip" \
        fallway decompress text.gz --range 0:1 --index-file text
    expect_files text text.gz text.gz.fwi
}

test_damage_leaves_neither_output_nor_index() {
    make_file
    truncate -s -3 text.gz
    expect_error 1 "text.gz: the gzip data is truncated" fallway decompress --index text.gz -o back
    fallway compress --format bgzf text -o text.gz
    expect_error 1 "this is BGZF" fallway decompress --index text.gz -o back
    expect_error 1 "does not begin with a gzip header" fallway decompress --index text -o back
    expect_error 2 "--index cannot go with" fallway decompress --index text.gz --range 0:1
    expect_status 2 fallway decompress --index text.gz --index-file text.gz
    expect_files text text.gz
}

# The files in stored/ must never change. Their points are 64 KiB apart.
test_an_index_of_version_1_is_read() {
    for round in $(seq 1 100); do
        seq "$round" $((round + 500))
    done >text
    for offset in 0 70000 130000 190000; do
        fallway decompress "$STORED/version-1.gz" --range $offset: | cmp - text 0 $offset
    done
    cp "$STORED/version-1.gz.fwi" other.gz.fwi
    gzip -1 <text >other.gz
    expect_error 1 "the index is stale" fallway decompress other.gz --range 0:1
}

run_tests
