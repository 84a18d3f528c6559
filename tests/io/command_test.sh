#!/usr/bin/env bash
# What the command's outputs keep and never give away, and what its inputs may be.

# shellcheck source=../support/command.sh
source "$(dirname "$0")/../support/command.sh"

umask 022

need_acls() {
    need_program setfacl
    setfacl -m u:1234:x . 2>/dev/null || skip "this file system has no ACLs"
}

need_root() {
    [[ $EUID == 0 ]] || skip "only root can give files away"
}

acl_of() {
    getfacl -cnE "$1" | xargs
}

test_a_replaced_file_keeps_its_acl_and_attributes() {
    need_acls
    need_program setfattr
    echo a | tee text >plain
    setfacl -m u:1234:rw,u:99:-,g::- text
    setfattr -n user.origin -v lab text
    setfacl -dm g:77:rw .
    local before
    before=$(acl_of text)
    fallway replace -i a b text plain
    echo c | fallway replace x y -o text
    expect_equal "$(<text) $(acl_of text)" "c $before"
    expect_output lab getfattr --only-values -n user.origin text
    expect_equal "$(acl_of plain)" "user::rw- group::r-- other::r--"
}

test_every_output_of_a_private_file_is_private() {
    printf '>a\nACGT\n' | tee public old >private
    echo '["<pad>", "<unk>"]' >vocab.json
    chmod 600 private
    fallway compress private -o packed --index
    fallway decompress packed -o plain
    fallway replace A C public private -o old --counts counts
    fallway replace A C -o piped <private
    fallway tokenize --vocab vocab.json private -o ids
    fallway align public --matrix NUC.4.4 -o hits <private
    expect_equal "$(stat -c %a packed packed.gzi plain old counts piped ids hits | sort -u)" 600
    fallway compress public -o shared <private
    expect_output 644 stat -c %a shared
}

test_an_output_is_as_private_as_its_rule_file() {
    echo PASSWORD >template
    printf 'PASSWORD\tsecret\n' >rules.tsv
    fallway replace --rules rules.tsv template -o shared
    chmod 600 rules.tsv
    fallway replace --rules rules.tsv template -o named --counts counts
    fallway replace --rules - template -o piped <rules.tsv
    expect_output $'644\n600\n600\n600' stat -c %a shared named counts piped
}

test_a_group_reads_only_what_it_could() {
    need_root
    echo a >text
    chmod 640 text
    fallway compress text -o same
    chgrp 5678 text
    fallway compress text -o different
    chmod 604 text
    fallway compress text -o denied
    expect_output $'640\n600\n600' stat -c %a same different denied
}

test_a_default_acl_lets_in_only_the_inputs_readers() {
    need_acls
    echo a >text
    setfacl -m u:11:r,g:33:r,g::-,o::- text
    setfacl -dm u::rw,u:11:rw,u:22:r,g::r,g:33:r,g:44:r,o::r .
    fallway compress text -o packed
    expect_equal "$(acl_of packed)" "user::rw- user:11:rw- user:22:--- group::--- group:33:r--$(
    ) group:44:--- mask::rw- other::---"
    chmod g-r text
    fallway compress text -o masked
    expect_output 600 stat -c %a masked
}

test_a_group_that_cannot_be_kept_passes_nothing_on() {
    need_root
    need_program setpriv
    echo a >text
    chown 0:5678 text
    chmod 664 text
    setpriv --bounding-set -chown --clear-groups fallway replace -i a b text
    expect_output "644 0" stat -c '%a %g' text
}

test_a_hard_link_is_refused() {
    echo a | tee first >linked
    ln linked other
    expect_error 1 "linked has another hard link" fallway replace -i a b first linked
    expect_error 1 "linked has another hard link" fallway replace a b linked -o linked
    fallway replace -i absent b linked
    expect_output $'a\na\na' cat first linked other
}

test_outputs_appear_together_or_not_at_all() {
    echo a | tee text >old
    expect_error 1 "No space" fallway replace a b text -o old --counts /dev/full
    expect_error 1 "No space" fallway replace -i a b text old --counts /dev/full
    expect_error 1 "No space" fallway compress text -o old --index-file /dev/full
    expect_output $'a\na' cat text old
    expect_files text old
}

test_in_place_takes_more_files_than_descriptors() {
    echo a | tee {1..150} >/dev/null
    (ulimit -n 64 && fallway replace -i a b {1..150})
    expect_equal "$(cat {1..150} | uniq)" b
}

test_an_output_cannot_feed_its_input() {
    echo a >text
    local command
    for command in 'replace a b text >>text' 'replace a b <text >>text' 'compress text >>text' \
        'replace a b text -o /dev/fd/3 3>>text' 'replace -i a b text --counts - >>text'; do
        expect_error 2 "is an input" bash -c "fallway $command"
    done
    expect_error 2 "would overwrite" bash -c "fallway replace a b --counts text <text"
    expect_error 2 "would overwrite" bash -c "fallway replace a b text --counts out >out"
    expect_output a cat text
}

test_replace_refuses_what_it_would_ruin() {
    echo cat | tee text | gzip >packed
    printf '\xff\xfec\0a\0t\0' >wide
    expect_error 1 "packed: this is compressed with gzip" fallway replace -i cat dog text packed
    expect_contains "$err" "--raw"
    expect_error 1 "compressed" fallway replace cat dog < <(cat packed)
    expect_error 1 "UTF-16" fallway replace -i cat dog text wide
    mkfifo fifo
    expect_error 1 "regular file" fallway replace -i cat dog text fifo
    expect_output cat cat text
    fallway replace --raw absent x packed | cmp - packed
    mv text text.gz
    expect_output dog fallway replace cat dog text.gz
}

test_text_is_decompressed_by_content() {
    echo '["<pad>", "<unk>", "a"]' >vocab.json
    local tokenize=(fallway tokenize --vocab vocab.json)
    expect_output 2 "${tokenize[@]}" < <(printf a | gzip)
    printf a | fallway compress | head -c -28 >short
    expect_error 1 "short: the BGZF end-of-file marker is missing" "${tokenize[@]}" short
    expect_output 2 "${tokenize[@]}" --no-strict short
    expect_error 1 "compressed with zip" "${tokenize[@]}" --lines < <(printf 'PK\3\4')
}

test_align_reads_cut_bgzf_on_request() {
    printf '>a\nACGT\n' | fallway compress | head -c -28 >short
    expect_error 1 "truncated" fallway align short short
    expect_output $'a\ta\t20' fallway align --no-strict short short
}

run_tests
