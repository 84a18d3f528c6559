#!/bin/bash
# fallway tokenize, detokenize and vocab build.
# shellcheck source=tests/support/command.sh
source "$(dirname "$0")/../support/command.sh"

make_vocab() {
    printf '\xef\xbb\xbfa\r\n?\r\nab\r\n \r\n<end>\r\n\r\n' >tokens.txt
    fallway vocab build tokens.txt -o v.dat
}

test_a_list_and_json_build_the_same_dat() {
    make_vocab
    echo '["a", "?", "ab", " ", "<end>"]' | gzip | fallway vocab build | cmp - v.dat
    printf 'a\n\nb\n' >gap.txt
    expect_error 1 "gap.txt:2: a blank line" fallway vocab build gap.txt -o gap.dat
    expect_files tokens.txt v.dat gap.txt
}

test_each_file_is_a_document() {
    make_vocab
    printf 'ab a' >one
    printf 'bx' >two
    expect_output $'2\n3\n0\n1\n1' fallway tokenize --vocab v.dat one two
    expect_output $'2 3 0 4\n9 9 4' fallway tokenize --vocab v.dat one two --format rows \
        --eod '<end>' --unknown-id 9
    expect_output $'3\n2' fallway tokenize --vocab v.dat one two --count
}

test_lines_and_json_lines() {
    make_vocab
    printf '\xef\xbb\xbfab a\r\n\r\na' >lines
    expect_output $'2 3 0 7\n7\n0 7' fallway tokenize --vocab v.dat --lines --format rows --eod 7 lines
    expect_output $'3\n0\n1' fallway tokenize --vocab v.dat --lines --count lines
    printf '{"t": "\\u0061b\\n"}\r\n\n{"n": 1, "t": "a"}\n' >good.jsonl
    expect_output $'2 1\n0' fallway tokenize --vocab v.dat --jsonl t --format rows good.jsonl
    expect_error 1 'good.jsonl:1: there is no string field "n"' \
        fallway tokenize --vocab v.dat --jsonl n good.jsonl -o ids
    expect_error 1 'lines:1:' fallway tokenize --vocab v.dat --jsonl t lines -o ids
    expect_files tokens.txt v.dat lines good.jsonl
}

test_every_format_decodes() {
    make_vocab
    printf 'ab a<end>' >text
    for format in decimal rows u16 u32 npy; do
        fallway tokenize --vocab v.dat --format $format text -o "ids.$format"
        fallway tokenize --vocab v.dat --format $format text | cmp - "ids.$format"
        expect_output 'ab a<end>' fallway detokenize --vocab v.dat --format $format "ids.$format"
    done
    printf '\2\0\3\0\0\0\4\0' | cmp - ids.u16
    expect_contains "$(head -c 128 ids.npy | tail -c +11)" "'descr': '<u4', 'fortran_order': False, 'shape': (4,)"
    expect_output 'ab a<end>' fallway detokenize --vocab v.dat ids.npy
    expect_output 'ab a' fallway detokenize --vocab v.dat <<<'[2, 3, 0]'
    expect_error 1 'cut short' fallway detokenize --vocab v.dat <(head -c -4 ids.npy)
    expect_error 1 ':2: expected decimal ids' fallway detokenize --vocab v.dat <<<$'2\n-3'
    expect_error 1 'no token 5' fallway detokenize --vocab v.dat <<<5
}

test_rows_decode_to_lines() {
    make_vocab
    printf '2 3 0\r\n\r\n0 0' | fallway detokenize --vocab v.dat --format rows |
        cmp - <(printf 'ab a\n\naa\n')
    expect_error 1 'standard input:2: id number 1' fallway detokenize --vocab v.dat --format rows \
        <<<$'0\n5'
}

test_a_file_named_gz_is_decompressed() {
    make_vocab
    printf 'ab a' | gzip >text.GZ
    echo '{"t": "ab"}' | gzip >records.jsonl.gz
    expect_output '2 3 0' fallway tokenize --vocab v.dat --format rows text.GZ
    expect_output 2 fallway tokenize --vocab v.dat --jsonl t records.jsonl.gz
    expect_equal "$err" ""
    expect_error 0 'standard input looks gzipped' fallway tokenize --vocab v.dat <text.GZ
    head -c -9 text.GZ >cut.gz
    expect_error 1 'cut.gz: the gzip data is damaged or cut short' \
        fallway tokenize --vocab v.dat cut.gz -o ids
    [[ ! -e ids ]]
}

test_a_vocabulary_that_would_mislead_says_so() {
    echo '{"a": 0, "\u0120the": 1}' >vocab.json
    expect_error 1 "give the model's tokenizer.json" fallway tokenize --vocab vocab.json
    fallway vocab build vocab.json -o greedy.dat
    printf '[UNK]\nthe\n' >vocab.txt
    expect_output $'0\n0' fallway tokenize --vocab vocab.txt --lines <<<$'The\nThe'
    expect_equal "$(grep -c 'has no capitals' <<<"$err")" 1
    expect_output 1 fallway tokenize --vocab vocab.txt --lowercase <<<The
    expect_equal "$err" ""
}

test_u16_needs_a_small_vocabulary() {
    echo '{"a": 65535}' >fits.json
    echo '{"a": 65536}' >large.json
    printf a | fallway tokenize --vocab fits.json --format u16 | cmp - <(printf '\xff\xff')
    expect_error 2 'too large for u16' fallway tokenize --vocab large.json --format u16 -o ids
    expect_error 2 'at most 65535' fallway tokenize --vocab fits.json --format u16 --eod 65536
    expect_files fits.json large.json
}

test_any_bytes_decode_back() {
    need_cases
    local vocab=(--vocab "$FALLWAY_CASES/tokenize/vocab/cl100k_base.tiktoken.gz" --encoding cl100k)
    local bytes=$FALLWAY_CASES/tokenize/inputs/bytes.bin
    fallway tokenize "${vocab[@]}" "$bytes" | fallway detokenize "${vocab[@]}" | cmp - "$bytes"
}

test_the_example() {
    make_vocab
    expect_output $'2 3 0\n1' example-tokenize v.dat 'ab a' b
}

run_tests
