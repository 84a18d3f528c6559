#!/bin/bash
# replace on folders, compressed files and JSON Lines, and what it tells of its matches.
# shellcheck source=tests/support/command.sh
source "$(dirname "$0")/../support/command.sh"

# Of everything here: the name, inode, time and size.
snapshot() {
    find . ! -type d -printf '%p %i %T@ %s\n' | sort
}

make_tree() {
    mkdir -p tree/deep/er tree/.git
    printf 'a cat' | tee tree/one tree/.hidden tree/deep/er/two tree/.git/HEAD outside >tree/twin
    printf 'a dog' >tree/other
    printf 'cat\0' >tree/binary
    printf 'cat\tfox\n' >tree/rules.tsv
    printf 'a cat' | gzip >tree/text.gz
    ln tree/twin twin
    ln -s ../outside tree/link
    ln -s .. tree/deep/up
    mkfifo tree/fifo
}

test_a_folder_is_changed_only_where_it_holds_text_with_a_match() {
    make_tree
    local before
    before=$(snapshot)
    expect_status 0 fallway replace -i --rules tree/rules.tsv tree
    expect_equal "$err" "fallway: changed 3 of 4 files, with 3 matches; passed over 3 links, \
1 binary file, 1 compressed file (see --compressed), 1 .git or the like, 1 pipe or device, \
1 file of rules or counts"
    expect_equal "$(comm -13 <(echo "$before") <(snapshot) | cut -d' ' -f1 | xargs cat)" \
        'a foxa foxa fox'
}

test_a_file_is_done_once_however_it_is_reached() {
    mkdir tree
    printf a >tree/text
    ln -s tree/text link
    fallway replace -i a aa tree tree/text ./tree link --counts counts 2>/dev/null
    expect_equal "$(<tree/text)" aa
    expect_equal "$(<counts)" $'1\t1'
}

test_more_files_than_descriptors_are_all_checked_first() {
    mkdir tree
    for name in {1..150}; do echo '{"text": "a"}' >"tree/$name"; done
    echo '{"text": "a"} more' >tree/999
    ulimit -n 64
    expect_error 1 'tree/999: line 1' fallway replace -i --jsonl text a aa tree
    expect_status 1 grep -l aa tree/*
    rm tree/999
    expect_status 0 fallway replace -i --jsonl text a aa tree --counts counts
    expect_equal "$(cat tree/* | uniq -c | tr -s ' ')" ' 150 {"text": "aa"}'
    expect_equal "$(<counts)" $'1\t150'
}

test_a_dry_run_lists_files_and_rules_and_changes_nothing() {
    make_tree
    printf 'cat\tf\\tx\nemu\ty\ndog\t\n' >rules.tsv
    local before
    before=$(snapshot)
    expect_output $'file\t1\ttree/deep/er/two\nfile\t1\ttree/other\nrule\t1\tcat\tf\\tx\nrule\t1\tdog\t' \
        fallway replace --dry-run -i --rules rules.tsv tree/deep tree/other
    expect_contains "$err" 'would change 2 of 2 files'
    expect_equal "$(snapshot)" "$before"
    expect_output $'file\t2\t-\nrule\t2\ta\tb' fallway replace -n a b < <(printf aa)
    expect_error 1 'give --in-place or --dry-run' fallway replace a b tree
}

test_a_match_can_be_required() {
    printf cat >text
    expect_error 1 'no rule matched' fallway replace --require-match dog x text -o out --counts counts
    expect_error 1 'no rule matched' fallway replace --require-match -i dog x text
    expect_files text
    expect_output xat fallway replace --require-match c x text /dev/null
}

test_compression_is_kept() {
    seq 200000 >text
    fallway replace 99 x text >expected
    for format in gzip bgzf zstd lz4 snappy xz bzip2 gdeflate; do
        fallway compress --format $format text -o packed
        fallway replace --compressed -i 99 x packed
        fallway compress --format $format expected -o fresh
        cmp -n 4 fresh packed
        fallway decompress packed | cmp - expected
    done
    gzip <text | fallway replace --compressed 99 x | gzip -dc | cmp - expected
    fallway replace --compressed 99 x text | cmp - expected
    expect_equal "$(gzip </dev/null | fallway replace --compressed a b | gzip -dc | wc -c)" 0
}

test_what_compression_holds_must_be_whole_text() {
    mkdir tree
    seq 1000 >text
    tar czf tree/text.tgz text
    gzip <text | gzip >tree/twice.gz
    gzip <text >tree/text.gz
    expect_error 1 'binary data' fallway replace --compressed -i 99 x tree/text.tgz
    expect_error 1 'compressed' fallway replace --compressed -i 99 x tree/twice.gz
    expect_error 0 '1 of 1 file, with 19 matches; passed over 2 binary files' \
        fallway replace --compressed -i 99 x tree
    fallway replace --compressed --raw -i 98 xx tree/text.tgz
    tar xOf tree/text.tgz | cmp - <(fallway replace 98 xx text)
    gzip <text | head -c -4 | tee cut.gz >expected
    expect_error 1 cut.gz fallway replace --compressed -i 1 x cut.gz
    cmp cut.gz expected
    expect_error 2 'one file' fallway replace --compressed a b text text
}

test_zlib_is_refused_but_text_that_begins_like_it_is_not() {
    need_program pigz
    local count
    for count in 7 100000; do
        seq $count | pigz -z | tee packed >expected
        expect_error 1 'compressed with zlib' fallway replace --compressed -i 7 seven packed
        expect_error 1 'compressed with zlib' fallway replace -i 7 seven packed
        cmp packed expected
        { printf 'x^' && seq $count; } >text
        fallway replace 7 seven text | cmp - <(sed s/7/seven/g text)
    done
    gzip <text | tail -c +11 >packed
    expect_error 1 'binary data' fallway replace --compressed -i 7 seven packed
}

test_counts_replace_no_other_file_of_a_folder() {
    mkdir tree
    echo cat | tee tree/a >tree/b
    expect_error 2 'would overwrite' fallway replace -n cat dog tree --counts tree/a
    expect_error 2 'cannot go together' fallway replace -n cat dog tree -o out
    expect_equal "$(<tree/a)" cat
    expect_status 0 fallway replace -i cat dog tree --counts tree/counts
    expect_status 0 fallway replace -i 1 2 tree --counts tree/counts
    expect_equal "$(<tree/counts)" $'1\t0'
}

test_json_lines_of_several_files_stay_apart() {
    printf '\xef\xbb\xbf{"t":"a"}' >in
    : >empty
    expect_output $'\xef\xbb\xbf{"t":"b"}\n{"t":"b"}\n{"t":"c"}\n{"t":"b"}' \
        fallway replace --jsonl t a b empty in in empty - in <<<'{"t":"c"}'
}

# expect_record PATTERN REPLACEMENT RECORD EXPECTED
expect_record() {
    expect_output "$4" fallway replace --escapes --jsonl text "$1" "$2" <<<"$3"
}

test_a_json_string_keeps_its_writers_escapes() {
    expect_record a 'é"\\\n\x01😀' '{"a":1e999, "text" :"a"}' '{"a":1e999, "text" :"é\"\\\n\u0001😀"}'
    expect_record a 'ü😀' '{"text": "a\u00E9\/a"}' \
        '{"text": "\u00FC\uD83D\uDE00\u00E9\/\u00FC\uD83D\uDE00"}'
    expect_record a b '{"text": "a\u003cé\u2028\ud83d \udc00a"}' '{"text": "b\u003cé\u2028\ud83d \udc00b"}'
    expect_record n x '{"text": "\n\u006e"}' '{"text": "\nx"}'
    expect_record 'é' 'è' '{"text": "\u00e9"}' '{"text": "\u00e8"}'
    expect_record '\xa9' '\xff' '{"text": "é"}' '{"text": "��"}'
    expect_record ab '' '{"text": "ab", "more": {"text": "ab"}}' '{"text": "", "more": {"text": "ab"}}'
}

test_json_lines_keep_their_ends_and_matches_stay_in_their_record() {
    printf '\357\273\277{"d":{"t":"a"}}\r\n\r\n{"d":{"t":"b a"}}\n{"d":{"t":"ab"}}' >in
    printf 'a\tX\nab\tY\n' >rules.tsv
    fallway replace --jsonl d.t --line-start --simultaneous --rules rules.tsv in |
        cmp - <(sed 's/"ab"/"Y"/; s/"a"/"X"/' in)
}

test_a_bad_record_is_named_by_its_line() {
    yes '{"text": "a cat"}' | head -100000 >in || true
    fallway replace --jsonl text cat dog in --counts counts | cmp - <(sed s/cat/dog/ in)
    expect_equal "$(<counts)" $'1\t100000'
    expect_error 1 'line 70001: byte 9' fallway replace --jsonl text a b -o out <(sed '70001,$s/: /:x/' in)
    expect_error 1 'line 1: the record has the field "text" more than once' \
        fallway replace --jsonl text a b <<<'{"text": "a", "text": "a"}'
    printf '{"text": "a"}\n{"text": null}\n{"other": "a"}\n' >in
    expect_error 1 'in: line 2: there is no string field' fallway replace --jsonl text -i a b in
    expect_output "$(sed 1s/a/b/ in)" fallway replace --jsonl text --allow-missing a b in
    expect_files in counts
}

test_rules_check_lists_problems_by_line() {
    printf 'old;new\r\nGEN1;A\r\ngen1;B\r\nGEN10;C\r\n' >genes.csv
    expect_output 'genes.csv: no problems' fallway rules check --header --word genes.csv
    expect_error 1 '2 problems' fallway rules check --header --ignore-case genes.csv
    expect_contains "$out" 'genes.csv:3: "gen1" can never match'
    expect_contains "$out" 'genes.csv:4: "GEN10" can never match in order: it contains "GEN1" on line 2'
    expect_error 1 'standard input:1: no tab' fallway rules check - <genes.csv
    expect_status 0 fallway rules check --rules-format csv --word - <genes.csv
}

run_tests
