# shellcheck shell=bash
# What shell tests share. A test sources this file, defines test_* functions and ends with
# run_tests. Each function runs under `set -e` in an empty folder of its own.
#
# `fallway` is on PATH. In a per-backend test, $FALLWAY_BACKENDS names the backend alone.

set -uo pipefail

readonly EXIT_SKIPPED=77

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

fail() {
    echo "FAILED at ${BASH_SOURCE[-1]##*/}:${BASH_LINENO[-4]}: $*" >&2
    exit 1
}

skip() {
    echo "skipped: $*"
    exit $EXIT_SKIPPED
}

need_cases() {
    [[ -d ${FALLWAY_CASES:-} ]] || skip "the outside cases are not here"
}

need_program() {
    command -v "$1" >/dev/null || skip "$1 is not installed"
}

# expect_equal ACTUAL EXPECTED
expect_equal() {
    [[ $1 == "$2" ]] || fail "got '$1', expected '$2'"
}

# expect_contains TEXT PART
expect_contains() {
    [[ $1 == *"$2"* ]] || fail "'$1' does not contain '$2'"
}

# expect_status STATUS COMMAND...: leaves what the command printed in $out and $err.
expect_status() {
    local status=0
    "${@:2}" >"$scratch/out" 2>"$scratch/err" || status=$?
    out=$(tr -d '\0' <"$scratch/out")
    err=$(<"$scratch/err")
    [[ $status == "$1" ]] || fail "'${*:2}' exited with $status, not $1: $err"
}

# expect_output TEXT COMMAND...: final newlines aside.
expect_output() {
    expect_status 0 "${@:2}"
    expect_equal "$out" "$1"
}

# expect_error STATUS PART_OF_MESSAGE COMMAND...
expect_error() {
    expect_status "$1" "${@:3}"
    expect_contains "$err" "$2"
}

# expect_files NAME...: the folder holds these and nothing else, hidden files included.
expect_files() {
    expect_equal "$(find . -mindepth 1 -printf '%P\n' | sort)" "$(printf '%s\n' "$@" | sort)"
}

# await_output PID: until that command has opened its output here, which has no name as yet.
await_output() {
    until [[ $(readlink /proc/"$1"/fd/*) == *"$PWD/"*" (deleted)"* ]]; do
        kill -0 "$1"
        sleep 0.01
    done
}

# make_repository FOLDER: a git repository of the source as it now stands, on the branch main.
make_repository() {
    git -C "$FALLWAY_SOURCE_DIR" rev-parse 2>/dev/null || skip "the source is not a git checkout"
    git init -q --initial-branch=main "$1"
    git --git-dir="$1/.git" --work-tree="$FALLWAY_SOURCE_DIR" add --all
    git -C "$1" -c user.name=test -c user.email=test@localhost -c commit.gpgsign=false \
        commit -qm "Copy the source"
}

require_backend() {
    [[ $(fallway info --json) == *'"available": true'* ]] && return
    [[ ,${FALLWAY_REQUIRED_BACKENDS:-}, != *,$1,* ]] || {
        fallway info
        exit 1
    }
    skip "$1 is not available"
}

# Runs the test_* functions, or those that match $FALLWAY_TEST_FILTER.
run_tests() {
    local name status ran=0 failed=0 skipped=0
    [[ -z ${FALLWAY_BACKENDS:-} ]] || require_backend "$FALLWAY_BACKENDS"
    for name in $(compgen -A function test_ | grep -e "${FALLWAY_TEST_FILTER:-}"); do
        mkdir "$scratch/$name"
        (
            set -eE
            trap 'echo "FAILED at line $LINENO: $BASH_COMMAND" >&2' ERR
            cd "$scratch/$name"
            "$name"
        ) </dev/null
        status=$?
        ran=$((ran + 1))
        case $status in
        0) echo "ok      $name" ;;
        "$EXIT_SKIPPED") echo "skipped $name" && skipped=$((skipped + 1)) ;;
        *) echo "FAILED  $name" && failed=$((failed + 1)) ;;
        esac
    done
    ((ran > 0 && failed == 0)) || exit 1
    ((skipped < ran)) || exit $EXIT_SKIPPED
}
