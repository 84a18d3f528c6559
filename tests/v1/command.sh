#!/usr/bin/env bash
# The command lines, settings and files of version 1.0, with today's command.

# shellcheck source=../support/command.sh
source "$(dirname "$0")/../support/command.sh"

stored=$FALLWAY_SOURCE_DIR/tests/v1/stored

plain() {
    printf 'Every backend gives the same answer.\n%.0s' {1..5000}
}

test_every_option_remains() {
    local command options option
    while IFS=: read -r command options; do
        # shellcheck disable=SC2086 # a command may be two words
        expect_status 0 fallway $command --help
        for option in $options; do
            grep -qE -- "^ +(-., )?${option}[ ,]" <<<"$out" || fail "$command has lost $option"
        done
    done <"$stored/options.txt"
}

test_every_setting_remains() {
    expect_status 0 fallway config check "$stored/every-key.ini"
    expect_contains "$out" "every-key.ini: ok"
}

test_every_json_member_remains() {
    need_program jq
    expect_status 0 fallway info --json --backend reference
    jq -r 'paths | map(strings) | join(".")' <<<"$out" | sort -u >members
    expect_output "" comm -13 members <(sort "$stored/info-members.txt")
}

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
