#!/usr/bin/env bash
# What all subcommands share: usage, exit statuses, input, output and signals.

# shellcheck source=../support/command.sh
source "$(dirname "$0")/../support/command.sh"

a_to_b=(fallway replace a b --backend reference)

subcommands() {
    fallway --help | sed -n '/^Commands:/,/^$/s/^  \(.\{14\}\).*/\1/p' | sed 's/ *$//'
}

test_options_are_written_in_full_and_files_named_once() {
    expect_error 2 "write '--sim' in full, as --simultaneous" fallway replace a b --sim
    expect_error 2 "as --threads" fallway replace a b --thr 1
    expect_error 2 "as --threads" fallway --thr=1 replace a b
    expect_output b fallway replace --threads=1 a --threads 1 b -eo - <<<a
    expect_error 2 "has 'one' already, not 'two'" fallway replace --rules one --rules two
}

test_a_second_result_overwrites_nothing() {
    echo cat >text
    printf 'a\tb\n' >rules
    expect_error 2 "would overwrite" fallway replace a b text -o new --counts ./new
    expect_error 2 "would overwrite" fallway replace a b --in-place text --counts text
    expect_error 2 "would overwrite" fallway replace --rules rules text --counts rules
    expect_error 2 "would overwrite" fallway compress text -o new --index-file new
    expect_error 2 "would overwrite" fallway compress text -o new --index-file text
    expect_error 1 "No such file" fallway replace a b text -o new --counts no/counts
    expect_error 1 "No such file" fallway compress text -o new --index-file no/index
    expect_error 1 "No such file" fallway compress missing -o new --index
    ln -s /dev/null nowhere
    expect_error 2 "--index needs" fallway compress text -o nowhere --index
    expect_files text rules nowhere
    expect_equal "$(cat text rules)" $'cat\na\tb'
}

test_every_subcommand_has_help_and_a_manual_entry() {
    local name words count=0
    while read -r name; do
        read -ra words <<<"$name"
        expect_status 0 fallway "${words[@]}" --help
        expect_contains "$out" "Usage: fallway $name"
        expect_contains "${out#*Examples:}" "fallway $name"
        expect_output "$out" fallway help "${words[@]}"
        grep -qx ".SS $name" "$FALLWAY_BUILD_DIR/man/fallway.1"
        count=$((count + 1))
    done < <(subcommands)
    ((count >= 5))
}

test_version() {
    expect_status 0 fallway --version
    [[ $out =~ ^fallway\ [0-9]+\.[0-9]+\.[0-9]+$ ]]
}

test_common_options_may_come_first() {
    expect_status 0 fallway --backend reference --explain replace a b <<<a
    expect_contains "$err" "replace ran on reference"
}

test_bad_usage_exits_with_2() {
    expect_error 2 "Usage: fallway COMMAND" fallway
    expect_error 2 "unknown command 'repalce'" fallway repalce
    expect_error 2 "config check" fallway config
    expect_error 2 "unrecognized option '--jsn'" fallway info --jsn
    expect_error 2 "extra operand 'x'" fallway info x
    expect_error 2 "cannot go together" fallway replace a b --sequential --simultaneous
    expect_error 2 "an operand is missing" fallway check
    expect_error 2 "--threads takes a whole number from 0 to 4096, not '-1'" fallway info --threads -1
    expect_error 2 'did you mean "cuda"' fallway info --backend cdua
    expect_error 2 "none.ini: No such file" fallway info --config none.ini
}

test_no_backend_exits_with_3() {
    echo a >in
    expect_error 3 "no absent.so in" fallway replace a b in -o out --backend x --set x.plugin=absent
    expect_files in
}

test_unreadable_input_exits_with_1() {
    expect_error 1 "missing: No such file" "${a_to_b[@]}" missing -o out
    expect_error 1 ".: Is a directory" "${a_to_b[@]}" . -o out
    expect_error 1 "standard input" bash -c "${a_to_b[*]} <&-"
    expect_files
}

test_explain_names_each_backend() {
    expect_status 0 fallway replace a b --explain --backend x,reference --set x.plugin=absent <<<a
    expect_equal "$out" b
    expect_contains "$err" "x: unavailable"
    expect_contains "$err" "replace ran on reference"
}

test_files_pipes_and_redirections_agree() {
    seq 200000 | tr 1 a >in
    tr a b <in >expected
    "${a_to_b[@]}" in | cmp - expected
    "${a_to_b[@]}" - <in | cmp - expected
    "${a_to_b[@]}" <(cat in) | cmp - expected
    { read -r _ && "${a_to_b[@]}"; } <in | cmp - <(tail -n +2 expected)
    expect_contains "$("${a_to_b[@]}" /proc/self/status)" "Nbme:"
}

test_a_slow_pipe_is_passed_on_at_once() {
    local line
    coproc filter { "${a_to_b[@]}"; }
    printf 'a line\nand more' >&"${filter[1]}"
    read -r -t 60 line <&"${filter[0]}"
    expect_equal "$line" "b line"
}

test_output_replaces_a_file_and_keeps_its_mode_and_links() {
    echo a >data
    chmod 640 data
    ln -s data link
    "${a_to_b[@]}" data -o link
    expect_equal "$(<data) $(stat -c %a data) $(readlink link)" "b 640 data"
    (umask 027 && "${a_to_b[@]}" data -o new)
    expect_equal "$(stat -c %a new)" 640
    expect_files data link new
}

test_output_to_devices_and_fifos() {
    echo a >in
    mkfifo fifo
    "${a_to_b[@]}" in -o fifo &
    expect_equal "$(<fifo)" b
    wait $!
    { echo first && "${a_to_b[@]}" in -o /dev/stdout; } >out
    expect_equal "$(<out)" $'first\nb'
    expect_error 1 "/dev/full: No space left" "${a_to_b[@]}" in -o /dev/full
    expect_error 1 "standard output: No space left" bash -c "${a_to_b[*]} in >/dev/full"
    expect_error 1 "no/out: No such file" "${a_to_b[@]}" in -o no/out
    expect_error 1 ".: Is a directory" "${a_to_b[@]}" in -o .
}

test_a_failed_write_leaves_the_old_file() {
    seq 100000 >in
    echo old >out
    expect_error 1 "out: File too large" bash -c "ulimit -f 8; ${a_to_b[*]} in -o out"
    expect_equal "$(<out)" old
    expect_files in out
}

test_a_signal_leaves_no_partial_file() {
    local signal status
    mkfifo in
    exec 3<>in
    for signal in INT TERM KILL; do
        env --default-signal "${a_to_b[@]}" in -o out &
        await_output $!
        kill -$signal $!
        status=0
        wait $! || status=$?
        expect_equal "$(kill -l $status)" $signal
        expect_files in
    done
}

test_progress_shows_on_a_terminal_only() {
    need_program script
    # Both commands are fed until the one on the terminal, which starts later, shows its progress.
    local feed="until grep -qs 'fallway: ' screen; do echo a; sleep 0.05; done; echo a"
    bash -c "$feed" | "${a_to_b[@]}" -o piped 2>errors &
    await_output $!
    script -qefc "($feed) | ${a_to_b[*]} -o out" /dev/null >screen
    expect_contains "$(<screen)" " B, on "
    wait $!
    expect_equal "$(<errors)" ""
}

run_tests
