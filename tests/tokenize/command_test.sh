#!/bin/bash
# fallway tokenize, detokenize and vocab build.
# shellcheck source=tests/support/command.sh
source "$(dirname "$0")/../support/command.sh"

make_vocab() {
    printf '\xef\xbb\xbfa\r\n<unk>\r\nab\r\n \r\n<end>\r\n\r\n' >tokens.txt
    fallway vocab build tokens.txt -o v.dat
}

test_a_list_and_json_build_the_same_dat() {
    make_vocab
    echo '["a", "<unk>", "ab", " ", "<end>"]' | gzip | fallway vocab build | cmp - v.dat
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
    expect_error 1 'cut short' fallway detokenize --vocab v.dat <(printf '[2, 3')
    expect_error 0 'beyond the vocabulary' fallway tokenize --vocab v.dat --eod 502560 <<<a
    expect_error 1 ':2: expected decimal ids' fallway detokenize --vocab v.dat <<<$'2\n-3'
    expect_error 1 'no token 5' fallway detokenize --vocab v.dat <<<5
}

test_raw_ids_may_look_like_gzip_or_utf16() {
    echo '{"a": 35615, "b": 8, "c": 65279}' >v.json
    printf '\x1f\x8b\x08\x00' >gzip.u16
    printf '\xff\xfe\x08\x00' >utf16.u16
    expect_output ab fallway detokenize --vocab v.json --format u16 gzip.u16
    expect_output cb fallway detokenize --vocab v.json --format u16 utf16.u16
    expect_error 1 UTF-16 fallway tokenize --vocab v.json utf16.u16
}

test_rows_decode_to_lines() {
    make_vocab
    printf '2 3 0\r\n\r\n0 0' | fallway detokenize --vocab v.dat --format rows |
        cmp - <(printf 'ab a\n\naa\n')
    expect_error 1 'standard input:2: id number 1' fallway detokenize --vocab v.dat --format rows \
        <<<$'0\n5'
}

test_special_tokens_can_be_skipped() {
    printf '%s\n' '[UNK]' '[CLS]' '[SEP]' cat >vocab.txt
    expect_output '[CLS] cat [SEP]' fallway detokenize --vocab vocab.txt <<<'1 3 2'
    expect_output cat fallway detokenize --vocab vocab.txt --skip-special <<<'1 3 2'
}

test_gzip_is_decompressed() {
    make_vocab
    printf 'ab a' | gzip >text.GZ
    echo '{"t": "ab"}' | gzip >records.jsonl.gz
    expect_output '2 3 0' fallway tokenize --vocab v.dat --format rows text.GZ
    expect_output 2 fallway tokenize --vocab v.dat --jsonl t records.jsonl.gz
    expect_equal "$err" ""
    expect_output '2 3 0' fallway tokenize --vocab v.dat --format rows <text.GZ
    head -c -9 text.GZ >cut.gz
    expect_error 1 'cut short' \
        fallway tokenize --vocab v.dat cut.gz -o ids
    [[ ! -e ids ]]
}

test_a_vocabulary_that_would_mislead_says_so() {
    echo '{"a": 0, "\u0120the": 1}' >vocab.json
    expect_error 1 "give the model's tokenizer.json" fallway tokenize --vocab vocab.json
    fallway vocab build vocab.json -o greedy.dat
}

test_the_case_of_a_vocab_txt_comes_from_its_settings_or_tokens() {
    mkdir model
    printf '[UNK]\nthe\ncafe\ncafé\n' >model/vocab.txt
    local tokenize=(fallway tokenize --vocab model/vocab.txt --format rows)
    expect_output '1 2' "${tokenize[@]}" <<<'The café'
    expect_equal "$err" ""
    expect_output '0 3' "${tokenize[@]}" --no-lowercase <<<'The café'
    expect_error 2 'cannot both' "${tokenize[@]}" --lowercase --no-lowercase
    echo The >>model/vocab.txt
    expect_output '4 3' "${tokenize[@]}" <<<'The café'

    local config=model/tokenizer_config.json
    printf '\xef\xbb\xbf{"do_lower_case": true, "model_max_length": 1%030d}' 0 >$config
    expect_output '1 2' "${tokenize[@]}" <<<'The café'
    expect_output '4 3' "${tokenize[@]}" --no-lowercase <<<'The café'
    echo '{"do_lower_case": true, "strip_accents": false}' >$config
    expect_output '1 3' "${tokenize[@]}" <<<'The café'
    echo '{"do_lower' >$config
    expect_error 1 "$config:" "${tokenize[@]}"
}

test_a_dat_keeps_the_unknown_token_of_its_source() {
    echo '["a", "b", "[UNK]"]' | fallway vocab build -o late.dat
    echo '["a", "b"]' | fallway vocab build | fallway vocab build -o none.dat
    expect_output '0 2' fallway tokenize --vocab late.dat --lines --format rows <<<'a?'
    expect_error 1 'input:4: no token covers byte 0x3f at offset 1' \
        fallway tokenize --vocab none.dat --lines --count <<<$'a\nb\n\na?\nb\n?'
    expect_output '0 7' fallway tokenize --vocab none.dat --lines --format rows --unknown-id 7 <<<'a?'
}

test_a_document_cannot_forge_its_end() {
    cat >bpe.json <<'END'
{"pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": false},
 "added_tokens": [{"content": "<a>", "special": true}],
 "model": {"merges": [], "vocab": {"a": 0, "<": 1, ">": 2}}}
END
    local tokenize=(fallway tokenize --vocab bpe.json --lines --format rows --eod '<a>')
    expect_output '1 0 2 3' "${tokenize[@]}" <<<'<a>'
    expect_output '3 3' "${tokenize[@]}" --special allow <<<'<a>'

    make_vocab
    printf 'a\na<end>a' >text
    tokenize=(fallway tokenize --vocab v.dat --format rows --eod '<end>' text)
    expect_error 1 'text: the text itself gives the end id' "${tokenize[@]}"
    expect_error 1 'text:2: the text itself gives the end id' "${tokenize[@]}" --lines
    expect_output '0 1 0 4 0 4' "${tokenize[@]}" --special allow
}

test_a_published_encoding_must_be_whole() {
    need_cases
    local name
    for name in r50k cl100k o200k; do
        gzip -dc "$FALLWAY_CASES/tokenize/vocab/${name}_base.tiktoken.gz" | sed '$d' >cut.tiktoken
        expect_error 1 "ranks of $name" fallway tokenize --vocab cut.tiktoken --encoding $name
    done
}

test_a_bad_record_is_not_quoted() {
    make_vocab
    local record
    for record in '{"t": SECRET}' '{"t": "SECRET' '{"t": "a"} SECRET' '{"t": "SECRET\ud80"}'; do
        expect_error 1 'standard input:2:' fallway tokenize --vocab v.dat --jsonl t <<<$'\n'"$record"
        [[ $err != *SECRET* ]] || fail "$err"
    done
    expect_error 1 'CR alone' fallway tokenize --vocab v.dat --lines <(printf 'a\ra\r')
}

# within KIB COMMAND...
within() (
    ulimit -v "$1"
    "${@:2}"
)

need_memory_limits() {
    within 600000 fallway --version >/dev/null 2>&1 || skip "a sanitizer needs more address space"
}

test_json_gives_the_right_count_or_says_that_memory_ran_out() {
    need_memory_limits
    echo '["a", "<unk>"]' >small.json
    { printf '{"t": "' && head -c 20M /dev/zero | tr '\0' a && echo '", "n": 1}'; } >long.jsonl
    { printf '["a", "<unk>"' && seq -f ', "%g"' 300000 && echo ']'; } >large.json
    local limit seen=''
    for limit in $(seq 20000 15000 200000) 2000000; do
        seen+=$(within "$limit" fallway tokenize --vocab small.json --jsonl t --count long.jsonl 2>&1 || :)$'\n'
        seen+=$(within "$limit" fallway tokenize --vocab large.json --count <<<aa 2>&1 || :)$'\n'
    done
    expect_equal "$(printf %s "$seen" | sed 's/.*memory.*/memory/' | sort -u | xargs)" '20971520 3 memory'
}

test_junk_json_is_refused_in_bounded_memory() {
    need_memory_limits
    { printf '["a"' && seq 5000000 | sed 's/.*/,{}/' && echo ']'; } | gzip -1 >junk.json.gz
    expect_error 1 'limit of 512 MiB' within 600000 fallway tokenize --vocab junk.json.gz
}

# npy PREAMBLE TYPE DATA: a .npy of two elements.
npy() {
    printf "\x93NUMPY$1%-63s\n$3" "{'descr': '$2', 'fortran_order': False, 'shape': (2,), }"
}

test_every_version_of_npy_decodes() {
    make_vocab
    expect_output 'aba' fallway detokenize --vocab v.dat <(npy '\1\0\100\0' '|u1' '\2\0')
    expect_output 'aba' fallway detokenize --vocab v.dat <(npy '\2\0\100\0\0\0' '<i2' '\2\0\0\0')
    npy '\3\0\100\0\0\0' '<u2' '\2\0\0\0' >ids.npy
    expect_output 'aba' fallway detokenize --vocab v.dat ids.npy
    expect_error 1 'this is a .npy' fallway detokenize --vocab v.dat --format u16 ids.npy
    expect_error 1 'negative' fallway detokenize --vocab v.dat <(npy '\1\0\100\0' '<i2' '\2\0\234\377')
    expect_error 1 'version 1 to 3' fallway detokenize --vocab v.dat <(npy '\4\0\100\0\0\0' '<u2' '')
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
