#!/usr/bin/env bash
# The command lines, settings and files of version 1.1, with today's command.

# shellcheck source=../support/command.sh
source "$(dirname "$0")/../support/command.sh"

stored=$FALLWAY_SOURCE_DIR/tests/v1.1/stored
# shellcheck source=../v1/interface.sh
source "$stored/../../v1/interface.sh"

test_containers_open_whole_and_in_part() {
    local format
    for format in gzip zstd lz4 snappy xz bzip2; do
        fallway decompress "$stored/plain.$format" | cmp - <(plain)
        expect_output "Every backend" fallway decompress "$stored/plain.$format" --range 148000:13
    done
}

# It is read only if it is sound, so it must be refused beside another file.
test_a_gzip_index_is_used() {
    fallway compress --format gzip -o other.gzip <<<other
    cp "$stored/plain.gzip.fwi" other.gzip.fwi
    expect_error 1 other.gzip.fwi fallway decompress other.gzip --range 0:1
}

# write_corpus FORMAT FOLDER
write_corpus() {
    printf '{"text": "A cat%s"}\n' {,s,\ a}{,s,\ a}{,s,\ a} >records.jsonl
    touch -d @1700000000 records.jsonl
    expect_status 0 fallway corpus --vocab "$stored/vocab.txt" --jsonl text --eod 3 --format "$1" \
        --rules "$stored/rules.tsv" --shard-size 100 records.jsonl -o "$2"
}

test_finished_corpora_are_checked_and_left_alone() {
    local format
    for format in npy megatron llmc; do
        cp -r "$stored/corpus-$format" "$format"
        write_corpus "$format" "$format"
        diff -r "$stored/corpus-$format" "$format"
    done
}

test_an_unfinished_corpus_is_resumed() {
    cp -r "$stored/corpus-unfinished" shards
    local first=(shards/*0.bin)
    touch -d @1 "${first[0]}"
    write_corpus megatron shards
    diff -r "$stored/corpus-megatron" shards
    expect_output 1 stat -c %Y "${first[0]}"
}

run_tests
