#!/usr/bin/env bash
# fallway corpus over several runs: killed, out of room, changed, and beside another.

# shellcheck source=../support/command.sh
source "$(dirname "$0")/../support/command.sh"

corpus=(fallway corpus --vocab v.json --jsonl t --eod 0 --format megatron --shard-size 100K)

# Three files of 3 MB, with a bad record now and then.
make_inputs() {
    echo '["<end>", "<unk>", "a", "b", "ab", " ", "1", "2", "12", "я"]' >v.json
    mkdir in
    local name
    for name in 1 2 3; do
        awk -v seed=$name 'BEGIN {
            srand(seed)
            for (i = 0; i < 15000; i++) {
                printf "{\"t\": \""
                for (n = int(rand() * 20); n > 0; n--) printf "ab %d \\u044f baba", n * i
                print rand() < 0.001 ? "" : "\"}"
            }
        }' >in/$name.jsonl
    done
    gzip -1 in/2.jsonl
    corpus+=(--skip-bad)
    expect_status 0 "${corpus[@]}" in -o whole
}

expect_whole() {
    diff -r whole "$1" || fail "$1 differs from an unbroken run"
}

test_a_killed_run_resumes_to_the_same_bytes() {
    make_inputs
    local began took kills=0 resumed=0
    began=$(date +%s%N)
    expect_status 0 "${corpus[@]}" in -o out --threads 1
    took=$((($(date +%s%N) - began) / 1000))
    expect_whole out
    while ((kills < ${FALLWAY_KILLS:-10} || resumed == 0)); do
        rm -r out
        timeout --foreground -s KILL "$((1 + RANDOM * took / 32768))e-6" "${corpus[@]}" in -o out &>/dev/null ||
            kills=$((kills + 1))
        expect_status 0 "${corpus[@]}" in -o out
        [[ $out =~ \ ([0-9]+)\ shards\ \(([0-9]+)\ from && ${BASH_REMATCH[1]} != "${BASH_REMATCH[2]}" ]] &&
            resumed=$((resumed + 1))
        expect_whole out
    done
}

# The limit lets every shard through, and stops the journal in the middle of a line.
run_out_of_room() {
    corpus=("${corpus[@]/100K/2K}")
    rm -r whole
    head -n 3000 in/1.jsonl >small
    expect_status 0 "${corpus[@]}" "$1" -o whole <small
    expect_error 1 'File too large' \
        bash -c 'trap "" XFSZ; ulimit -f 16; exec "$@"' - "${corpus[@]}" "$1" -o out <small
    [[ -e out/shard-00000020.bin && ! -e out/manifest.json ]] || fail "$(ls out)"
}

test_a_full_disk_and_a_damaged_shard_are_made_good() {
    make_inputs
    run_out_of_room small
    printf x | dd of=out/shard-00000012.bin bs=1 seek=9 conv=notrunc status=none
    expect_status 0 "${corpus[@]}" small -o out
    expect_contains "$out" '(12 from an earlier run)'
    expect_whole out
    rm out/shard-00000003.idx
    expect_error 1 'shard 3 is missing or damaged' "${corpus[@]}" small -o out
}

test_changes_are_refused() {
    make_inputs
    run_out_of_room small
    cp -a out before
    printf 'a\tb\n' >rules.tsv
    expect_error 2 'with other rules' "${corpus[@]}" small -o out --rules rules.tsv
    expect_error 2 'another choice of "id_bits"' "${corpus[@]}" small -o out --id-bits 32
    expect_error 2 'from other inputs' "${corpus[@]}" small small -o out
    touch small
    expect_error 2 'begun from other inputs, or they have changed' "${corpus[@]}" small -o out
    expect_error 2 'written from other inputs' "${corpus[@]}" small -o whole
    sed -i s/12/21/ v.json
    expect_error 2 'another vocabulary' "${corpus[@]}" small -o out
    diff -r before out

    rm out/unfinished.jsonl
    expect_error 2 'but no manifest.json' "${corpus[@]}" small -o out
    expect_error 2 'both an input and the output' "${corpus[@]}" in -o in
}

test_a_pipe_must_give_the_same_data_again() {
    make_inputs
    run_out_of_room -
    expect_error 2 'other data' "${corpus[@]}" -o out < <(sed 500d small)
    expect_error 2 'other data' "${corpus[@]}" -o out < <(head -n 100 small)
    expect_status 0 "${corpus[@]}" -o out < <(cat small)
    expect_whole out
    expect_status 0 "${corpus[@]}" -o out < <(cat small)
    expect_error 2 'other data' "${corpus[@]}" -o out < <(cat small small)
    expect_whole out
}

test_shards_are_as_private_as_the_rules() {
    echo '["<end>", "a", "b"]' >v.json
    echo '{"t": "a"}' >in.jsonl
    printf 'a\tb\n' >rules.tsv
    chmod 600 rules.tsv
    umask 022
    expect_status 0 "${corpus[@]}" in.jsonl --rules rules.tsv -o out
    expect_equal "$(od -An -tu2 out/shard-00000000.bin | xargs)" '2 0'
    expect_equal "$(stat -c %a out/* | sort -u)" 600
}

test_two_runs_do_not_share_a_folder() {
    echo '["<end>", "a"]' >v.json
    mkfifo pipe
    "${corpus[@]}" pipe -o out >/dev/null &
    exec 3>pipe
    expect_error 1 'another run is writing' "${corpus[@]}" -o out <<<'{"t": "aa"}'
    echo '{"t": "a"}' >&3
    exec 3>&-
    wait $!
    expect_equal "$(od -An -tu2 out/shard-00000000.bin | xargs)" '1 0'
}

run_tests
