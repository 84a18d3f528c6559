#!/usr/bin/env bash
# The command lines, settings and files of version 1.0, with today's command.

# shellcheck source=../support/command.sh
source "$(dirname "$0")/../support/command.sh"

stored=$FALLWAY_SOURCE_DIR/tests/v1/stored
# shellcheck source=interface.sh
source "$stored/../interface.sh"

test_containers_open_whole_and_in_part() {
    local format
    for format in bgzf gdeflate cgpu; do
        fallway decompress --strict "$stored/plain.$format" | cmp - <(plain)
        expect_output "Every backend" fallway decompress "$stored/plain.$format" --range 148000:13
    done
}

test_a_vocabulary_and_its_ids_open() {
    local format
    for format in decimal rows u16 u32 npy; do
        expect_output babab fallway detokenize --vocab "$stored/tokens.dat" --format "$format" \
            "$stored/ids.$format"
        printf babab | fallway tokenize --vocab "$stored/tokens.dat" --format "$format" |
            cmp - "$stored/ids.$format"
    done
}

test_alignments_keep_their_columns() {
    fallway align "$stored/reads.fq" --match 2 --mismatch -3 --open 3 --aligned --both-strands \
        --header <<<$'>near\nGGTAAATGTAATCGG' | cmp - "$stored/alignment.tsv"
}

run_tests
