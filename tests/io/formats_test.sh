#!/usr/bin/env bash
# Compressed files as their own tools write them, and ours as those tools read them.

# shellcheck source=../support/command.sh
source "$(dirname "$0")/../support/command.sh"

need_program zstd
need_program pzstd
need_program lz4
need_program xz
need_program bzip2

readonly FORMATS=(gzip bgzf zstd lz4 snappy xz bzip2 gdeflate cgpu)

# Text, noise and a run, so that every kind of block turns up.
make_text() {
    { seq 1 "${1:-100000}" && seq 1 100000 | gzip -1 && head -c 300000 /dev/zero && seq 9; } >text
}

expect_text_from() {
    fallway decompress --threads 3 "$1" | cmp - text
    fallway decompress --threads 1 < <(cat "$1") | cmp - text
}

test_what_the_tools_write_is_read() {
    make_text 400000
    local tool
    for tool in 'gzip -1' 'zstd -3' 'zstd --no-check --long=31' 'zstd --fast=5' 'pzstd -1 -p 2' \
        'lz4' 'lz4 -B4 -BD' 'lz4 -B5 -BX --no-frame-crc' 'lz4 -l' \
        'xz -0 -T1' 'xz -0 -T2 --block-size=500000 --check=sha256' 'bzip2 -1'; do
        $tool -q -c <text >packed 2>log
        expect_text_from packed
    done
    for tool in 'zstd' 'lz4 --content-size -B4'; do
        $tool -q -c text >packed 2>log
        expect_text_from packed
    done
}

test_zlib_and_raw_deflate_are_read() {
    need_program pigz
    make_text
    pigz -z <text >packed
    expect_text_from packed
    tail -c +3 packed | head -c -4 | fallway decompress --raw-deflate | cmp - text
}

test_the_tools_read_what_is_written() {
    make_text 200000
    local format
    for format in gzip zstd lz4 xz bzip2; do
        fallway compress --format $format -l 1 text | $format -dc | cmp - text
        expect_equal "$(seq 9 | fallway compress --format $format -l 0 | $format -dc)" "$(seq 9)"
        fallway compress --format $format </dev/null >empty
        $format -dc <empty | cmp - /dev/null
        fallway decompress empty | cmp - /dev/null
    done
    fallway compress --format lz4 -l 9 --tile-size 64K text | lz4 -dc | cmp - text
    expect_error 2 "only zstd and LZ4" fallway compress --format xz --tile-size 64K text
}

test_streams_joined_by_cat_are_read_to_the_end() {
    local first second
    for first in "${FORMATS[@]}"; do
        echo "$first" | fallway compress --format "$first" -o "$first"
    done
    for first in "${FORMATS[@]}"; do
        for second in "${FORMATS[@]}"; do
            cat "$first" "$second" >>packed
            printf '%s\n' "$first" "$second" >>text
        done
    done
    # The legacy format of LZ4 has no end mark, so only LZ4 is sure to be told from its blocks.
    echo legacy | lz4 -l >legacy
    cat legacy legacy lz4 >>packed
    printf '%s\n' legacy legacy lz4 >>text
    expect_text_from packed
    echo appended >>packed
    expect_error 1 "packed: " fallway decompress packed
}

test_a_cut_or_damaged_file_leaves_no_output() {
    make_text 1000
    local format
    for format in gzip zstd lz4 snappy xz bzip2; do
        fallway compress --format $format -l 1 text -o packed
        head -c -1 packed >short
        expect_error 1 "is truncated" fallway decompress short -o back
        expect_contains "$err" "at byte $(wc -c <short)"
        printf damage | dd of=packed bs=1 seek=50000 conv=notrunc status=none
        expect_error 1 "damaged" fallway decompress packed -o back
        expect_files text packed short
    done
}

test_what_cannot_be_decoded_is_refused_at_once() {
    printf '\x28\xb5\x2f\xfd\x00\xb0\x01\0\0' >wide
    expect_error 1 "window of 4294967296 bytes, past the limit" fallway decompress wide
    printf '\x28\xb5\x2f\xfd\x01\x00\x07\x01\0\0' >lacking
    expect_error 1 "needs dictionary 7" fallway decompress lacking

    local format
    for format in "${FORMATS[@]}"; do
        head -c 2M /dev/zero | fallway compress --format "$format" -l 1 -o bomb
        expect_error 1 "more than the limit of 2097151" fallway decompress --max-size 2097151 bomb
        fallway decompress --max-size 2M bomb | cmp - <(head -c 2M /dev/zero)
    done
    expect_error 2 "for a whole file" fallway decompress --max-size 1M --range 0: bomb
    # This one has no end.
    expect_error 1 "more than the limit" fallway decompress --max-size 10M -o back < <(zstd </dev/zero || true)
}

test_a_range_is_read_from_every_format() {
    make_text
    local format
    head -c 800000 text | tail -c 300000 >middle
    for format in zstd lz4 snappy xz bzip2; do
        fallway compress --format $format -l 1 text -o packed
        fallway decompress packed --range 500000:300000 | cmp - middle
        expect_output 9 fallway decompress packed --range "$(($(wc -c <text) - 2)):100"
        expect_error 1 "past the end" fallway decompress packed --range 10M:1
    done

    # Only the frames that hold the range are read, so damage elsewhere does not matter.
    fallway compress --format zstd --tile-size 64K text -o packed
    cat packed packed >twice
    fallway decompress twice --range "$(($(wc -c <text) + 500000)):300000" | cmp - middle
    printf damage | dd of=packed bs=1 seek=100 conv=notrunc status=none
    fallway decompress packed --range 500000:300000 | cmp - middle
    expect_error 1 "damaged in the frame at byte 0" fallway decompress packed --range 0:1
}

# A frame that stores "ab", then a table with its sizes and the low half of its XXH64.
seekable() {
    printf '\x28\xb5\x2f\xfd\0\0\x11\0\0ab\x5e\x2a\x4d\x18\x15\0\0\0\x0b\0\0\0%b\0\0\0%b' "$@"
    printf '\1\0\0\0\x80\xb1\xea\x92\x8f'
}

test_a_seek_table_is_checked() {
    seekable '\2' '\x61\x4a\xd0\x92' >packed
    expect_output b fallway decompress packed --range 1:1
    seekable '\2' '\x61\x4a\xd0\x93' >packed
    expect_error 1 "checksum in the seek table is wrong" fallway decompress packed --range 1:1
    seekable '\3' '\x61\x4a\xd0\x92' >packed
    expect_error 1 "the seek table says 3" fallway decompress packed --range 1:1
}

test_text_is_read_through_every_layer() {
    echo '["<pad>", "<unk>", "a"]' | bzip2 >vocab.json
    printf a | gzip | zstd | xz | lz4 >packed
    expect_output 2 fallway tokenize --vocab vocab.json packed
    expect_error 1 "what the gzip holds is compressed" fallway tokenize --vocab vocab.json \
        < <(gzip <packed)
    # But decompress undoes only one.
    gzip -c packed | fallway decompress | cmp - packed
}

test_memory_does_not_grow_with_the_input() {
    [[ -z $FALLWAY_SANITIZE ]] || return 0
    need_program /usr/bin/time
    local tool
    for tool in 'zstd -1' 'pzstd -1 -p 2' lz4; do
        expect_equal "$(head -c 400M /dev/zero | $tool -c |
            /usr/bin/time -f %M -a -o peaks fallway decompress --threads 2 | wc -c)" $((400 << 20))
    done
    (($(sort -n peaks | tail -1) < 64 * 1024)) || fail "peaks in KiB: $(<peaks)"
}

run_tests
