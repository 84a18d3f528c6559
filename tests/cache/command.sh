#!/bin/bash
# fallway cache list and clear.
# shellcheck source=tests/support/command.sh
source "$(dirname "$0")/../support/command.sh"

readonly NAME=0123456789abcdef0123456789abcdef
umask 022

cache() {
    fallway cache "$@" --set "fallway.cache_dir=$PWD/root"
}

plant() {
    mkdir -p "root/$(dirname "$1")"
    printf 12345 >"root/$1"
    touch -d '2020-02-03 04:05' "root/$1"
}

test_a_missing_folder_is_an_empty_cache() {
    expect_output "" cache list
    expect_contains "$err" "0 entries"
    expect_output "" cache clear
    expect_files
}

test_the_cache_can_be_off() {
    expect_output "" fallway cache list --set fallway.cache_dir=off
    expect_contains "$err" "the cache is off"
}

test_list_shows_every_version_in_order() {
    plant "b/0.1.0/layout-v10/gpu/$NAME"
    plant "b/0.1.0/layout-v9/gpu/$NAME"
    plant "a/0.0.1/layout-v1/gpu/$NAME"
    plant "a/0.0.1/layout-v1/gpu/$NAME.1-1"
    plant a/0.0.1/layout-v1/gpu/notes.txt
    expect_output "$(printf '5\t2020-02-03 04:05\t%s\n' \
        {a/0.0.1/layout-v1,b/0.1.0/layout-v9,b/0.1.0/layout-v10}/gpu/"$NAME")" cache list
    expect_contains "$err" "3 entries, 15 bytes, in $PWD/root"
}

test_clear_removes_entries_and_nothing_else() {
    plant "a/0.0.1/layout-v1/gpu/$NAME"
    plant "a/0.1.0/layout-v1/gpu/$NAME.1-1"
    plant notes.txt
    plant "../outside/1/layout-v1/gpu/$NAME"
    mkdir root/empty
    ln -s ../outside root/link
    expect_output "" cache clear
    expect_contains "$err" "removed 1 entry"
    expect_files root root/{empty,link,notes.txt} outside outside/1{,/layout-v1{,/gpu{,/"$NAME"}}}
}

test_a_folder_that_others_can_write_to_is_refused() {
    mkdir -m 777 root
    expect_error 1 "other users can write to it" cache list
}

run_tests
