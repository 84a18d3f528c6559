#!/bin/bash
# shellcheck source=tests/support/command.sh
source "$(dirname "$0")/../support/command.sh"

test_pipes_and_files() {
    expect_output Xaa fallway replace aaa X < <(printf aaaaa)
    printf 'one a' >first
    printf 'b two ab' >second
    expect_output 'one ab two -' fallway replace -- ab - first second
    fallway replace two '' second -o out
    expect_equal "$(<out)" 'b  ab'
}

test_escapes() {
    expect_output $'a\nb' fallway replace '\n' X < <(printf 'a\nb')
    expect_output 'aAb' fallway replace --escapes '\0\n' '\x41' < <(printf 'a\0\nb')
    expect_error 2 'unknown escape \q' fallway replace --escapes '\q' x
}

test_rule_files() {
    printf '\xef\xbb\xbfa\tb\r\n\r\nb\ta\r\n' >rules.tsv
    printf aab >text
    expect_error 1 'rules.tsv: the replacement on line 1 contains "b", the pattern on line 3' \
        fallway replace --rules rules.tsv text
    expect_output aaa fallway replace --rules rules.tsv --sequential text
    expect_output bbabba fallway replace --rules rules.tsv --simultaneous --counts counts text text
    expect_equal "$(<counts)" $'1\t4\n2\t2'
    printf 'a\tb\n\nno tab\n' >bad.tsv
    expect_error 1 'bad.tsv:3: no tab' fallway replace --rules bad.tsv text -o out
    expect_files rules.tsv bad.tsv text counts
}

test_bad_usage() {
    touch text
    expect_error 2 'the pattern is empty' fallway replace '' x text
    expect_error 2 'a pattern and a replacement' fallway replace a
    expect_error 2 'needs a file' fallway replace --in-place a b
    expect_error 2 'cannot go together' fallway replace --in-place a b text -o out
    expect_error 2 'standard input' fallway replace --rules - text -
    expect_error 1 missing fallway replace a b text missing -o out
    expect_files text
}

test_in_place_keeps_mode_owner_and_links() {
    mkdir real
    printf 'a cat' >real/text
    chmod 640 real/text
    [[ $EUID != 0 ]] || chown 1234:5678 real/text
    ln -s real/text link
    local before
    before=$(stat -c '%a %u %g' real/text)
    fallway replace --in-place cat dog link
    expect_equal "$(<real/text)" 'a dog'
    expect_equal "$(stat -c '%a %u %g' real/text)" "$before"
    expect_equal "$(readlink link)" real/text
    expect_files link real real/text
}

test_in_place_leaves_other_files_alone() {
    printf cat >match
    printf 'ca t' >other
    touch -d 2001-01-01 other
    local before
    before=$(stat -c '%i %Y' other)
    expect_error 1 missing fallway replace --in-place cat dog match missing
    expect_error 1 'regular file' fallway replace --in-place cat dog match /dev/null
    expect_equal "$(<match)" cat
    fallway replace --in-place cat dog other match
    expect_equal "$(<match)" dog
    expect_equal "$(stat -c '%i %Y' other)" "$before"
}

test_in_place_finds_a_late_match() {
    { head -c 3145726 /dev/zero && printf needle; } >text
    fallway replace --in-place needle pin text
    expect_equal "$(tr -d '\0' <text)" pin
}

test_in_place_survives_a_full_disk() {
    head -c 50000 /dev/zero >text
    (
        trap '' XFSZ
        ulimit -f 64
        expect_error 1 'text: File too large' fallway replace --in-place --escapes '\0' xxxx text
    )
    cmp text <(head -c 50000 /dev/zero)
    expect_files text
}

test_in_place_survives_being_killed() {
    head -c 1000000 /dev/zero >text
    # Gigabytes between the rules and nothing after them, so the work is long and the disk is spared.
    printf '\\0\t%0100000d\n0\t\n' 0 >"$scratch/slow.tsv"
    fallway replace --in-place --sequential --rules "$scratch/slow.tsv" text &
    await_output $!
    kill -KILL $!
    expect_status 137 wait $!
    cmp text <(head -c 1000000 /dev/zero)
}

test_memory_stays_bounded() {
    [[ -z $FALLWAY_SANITIZE ]] || return 0
    need_program /usr/bin/time
    local peak=(/usr/bin/time -f %M -a -o peaks fallway replace --escapes)
    local size=$((384 << 20))
    truncate -s $size sparse
    expect_equal "$("${peak[@]}" a b sparse | wc -c)" $size
    expect_equal "$(head -c $size sparse | "${peak[@]}" a b | wc -c)" $size
    printf '\\0\t%01024d\ny\tz\nx\ty\n' 0 >grow.tsv
    expect_equal "$(head -c $((size / 1024)) sparse | "${peak[@]}" --rules grow.tsv | wc -c)" $size
    (($(sort -n peaks | tail -1) < 256000000 / 1024)) || fail "peaks in KiB: $(<peaks)"
}

test_many_long_replacements_fit_in_memory() {
    [[ -z $FALLWAY_SANITIZE ]] || return 0
    need_program /usr/bin/time
    head -c 15000000 /dev/urandom | base64 -w 100 | awk '{ print "<" NR ">\t" $0 }' >rules.tsv
    expect_output "$(tail -1 rules.tsv | cut -f2)" \
        /usr/bin/time -f %M -o peak fallway replace --rules rules.tsv <(echo '<200000>')
    (($(<peak) < 600000000 / 1024)) || fail "the peak was $(<peak) KiB"
}

test_the_pipeline_example() {
    printf 'a cat' | fallway compress --format bgzf -o text.gz
    printf 'cat\tdog\n' >rules.tsv
    printf '["a", " ", "dog"]' >vocab.json
    printf 'a dog' | fallway tokenize --vocab vocab.json >expected
    expect_equal "$(wc -l <expected)" 3
    expect_output "$(<expected)" example-pipeline text.gz rules.tsv vocab.json
}

test_the_example_swaps() {
    expect_output $'the dog saw the cat\n2 swapped on reference' \
        env FALLWAY_BACKENDS=reference example-replace cat dog 'the cat saw the dog'
}

run_tests
