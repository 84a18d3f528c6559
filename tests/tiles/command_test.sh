#!/bin/bash
# fallway decompress and fallway compress.
# shellcheck source=tests/support/command.sh
source "$(dirname "$0")/../support/command.sh"

readonly FORMATS=(bgzf gdeflate cgpu)

make_text() {
    seq 1 60000 >text
}

test_files_and_pipes_come_back() {
    make_text
    for format in "${FORMATS[@]}"; do
        fallway compress --format "$format" text -o packed
        fallway decompress packed | cmp - text
        fallway compress --format "$format" < <(cat text) | cmp - packed
        fallway compress --format "$format" -l 0 - <text | fallway decompress -o back
        cmp back text
        expect_equal "$(fallway compress --format "$format" </dev/null | fallway decompress)" ""
    done
}

test_ranges_from_files_and_pipes() {
    make_text
    head -c 135000 text | tail -c 70000 >part
    for format in "${FORMATS[@]}"; do
        fallway compress --format "$format" text -o packed
        fallway decompress packed --range 65000:70000 | cmp - part
        fallway decompress --range 65000:70000 < <(cat packed) | cmp - part
        expect_output 60000 fallway decompress packed --range $(($(wc -c <text) - 6)):
        expect_error 1 "packed: the range starts at 1048576, past the end" \
            fallway decompress packed --range 1M:1
        expect_error 1 "past the end" fallway decompress --range 1M:1 <packed
    done
    expect_error 2 "OFFSET:LENGTH" fallway decompress packed --range 5
    expect_error 2 "OFFSET:LENGTH" fallway decompress packed --range -1:5
}

test_a_range_of_joined_files_is_whole_or_fails() {
    seq 1000 >text
    local first second
    for first in "${FORMATS[@]}" gzip zstd; do
        for second in "${FORMATS[@]}" gzip zstd; do
            fallway compress --format "$first" text >joined
            fallway compress --format "$second" text >>joined
            if fallway decompress joined --range 0: -o part 2>/dev/null; then
                cmp part <(cat text text)
            fi
            fallway decompress --range 0: < <(cat joined) | cmp - <(cat text text)
        done
    done
}

test_gzip_reads_our_bgzf() {
    make_text
    fallway compress text | gzip -dc | cmp - text
    gzip -k text
    fallway decompress text.gz | cmp - text
}

test_bgzip_agrees_both_ways() {
    need_program bgzip
    make_text
    fallway compress --index text -o ours.gz
    bgzip -dc ours.gz | cmp - text
    expect_equal "$(bgzip -b 200000 -s 30 ours.gz)" "$(head -c 200030 text | tail -c 30)"

    bgzip -i -I theirs.gzi -c text >theirs.gz
    fallway decompress theirs.gz | cmp - text
    expect_output "$(bgzip -b 200000 -s 30 ours.gz)" \
        fallway decompress theirs.gz --index-file theirs.gzi --range 200000:30
}

test_bare_tiles() {
    printf 'one tile' | gzip | tail -c +11 | head -c -8 >tile
    expect_output "one tile" fallway decompress tile --format deflate-tile --size 8
    expect_output "tile" fallway decompress --format deflate-tile --size 8 --range 4:4 <tile
    expect_error 1 "tile: tile 0 at byte 0: it decodes to less than its stated size" \
        fallway decompress tile --format deflate-tile --size 9
    expect_error 2 "give --size" fallway decompress tile --format gdeflate-tile

    expect_error 1 "limit of 3 MiB" fallway decompress /dev/zero --format deflate-tile --size 8

    printf '\0\0\0\0\3\0\0\0\0a\377\0b\377' >tile
    expect_output ab fallway decompress tile --format crush-v1-tile --size 2 --sub-streams 2
}

test_damage_leaves_no_output() {
    make_text
    for format in "${FORMATS[@]}"; do
        fallway compress --format "$format" text | head -c -100 >packed
        expect_error 1 "the file is truncated" fallway decompress packed -o back
        expect_files text packed
    done
}

test_a_missing_end_marker_is_an_error() {
    echo words | fallway compress | head -c -28 >packed
    expect_error 1 "end-of-file marker is missing" fallway decompress packed
    expect_error 1 "end-of-file marker is missing" fallway decompress --strict packed --range 0:1
    expect_output words fallway decompress --no-strict packed
    expect_output w fallway decompress --no-strict packed --range 0:1
}

test_gdeflate_refuses_what_it_cannot_hold() {
    truncate -s 4G large
    expect_error 1 "large: the input is too large for GDeflate, which holds at most 65535 tiles" \
        fallway compress --format gdeflate large -o packed
    expect_files large
}

test_the_spool_is_in_tmpdir_and_leaves_nothing() {
    head -c 20M /dev/urandom >noise
    mkdir spool
    for format in gdeflate cgpu; do
        TMPDIR=spool fallway compress --format "$format" -l 0 < <(cat noise) |
            fallway decompress | cmp - noise
        TMPDIR=absent expect_error 1 "a temporary file in absent" \
            fallway compress --format "$format" -l 0 -o packed < <(cat noise)
    done
    expect_files noise spool
}

test_large_output_is_whole_or_fails() {
    seq 1 5000000 >text
    fallway compress -l 1 text -o packed
    fallway decompress --threads 4 packed | cmp - text
    expect_error 1 "No space left" fallway decompress --threads 4 packed -o /dev/full
}

test_memory_stays_bounded() {
    [[ -z $FALLWAY_SANITIZE ]] || return 0
    need_program /usr/bin/time
    local peak=(/usr/bin/time -f %M -a -o peaks fallway)
    # Stored, the container is as large as its contents. Compressed, it bursts 800 times over.
    for options in "--format cgpu -l 0" "--format bgzf -l 1"; do
        # shellcheck disable=SC2086
        expect_equal "$(head -c 300M /dev/zero | "${peak[@]}" compress $options |
            "${peak[@]}" decompress | wc -c)" $((300 << 20))
    done
    (($(sort -n peaks | tail -1) < 256000000 / 1024)) || fail "peaks in KiB: $(<peaks)"
}

test_the_example_reads_a_range() {
    make_text
    fallway compress text -o packed
    expect_output $'2\n3' example-decompress packed 2 4
}

run_tests
