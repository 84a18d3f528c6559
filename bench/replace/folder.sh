#!/bin/bash
# Times `fallway replace --in-place` beside sd on 10,000 small files, and checks that they agree. The
# target is 1x, both where nearly every file has a match and where few have.
# Usage: folder.sh FALLWAY TEXT [SD]
set -euo pipefail

fallway=$(realpath "$1")
sd=${3:-sd}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir "$scratch/source"
head -c 30000000 "$2" | split --bytes 3000 --suffix-length 4 - "$scratch/source/"
cd "$scratch"

# Prints the least of three times, in microseconds, of a command on the files of the folder $1.
best_time() {
    for _ in 1 2 3; do
        rm -rf "$1"
        cp -r source "$1"
        sync -f .
        local files=("$1"/*)
        local start=${EPOCHREALTIME/[.,]/}
        "${@:2}" "${files[@]}"
        echo $((${EPOCHREALTIME/[.,]/} - start))
    done | sort -n | sed -n 1p
}

compare() {
    local ours theirs
    ours=$(best_time ours "$fallway" replace --in-place "$1" "$2")
    theirs=$(best_time theirs "$sd" -s "$1" "$2")
    diff -r ours theirs
    awk -v name="'$1'" -v a="$ours" -v b="$theirs" \
        'BEGIN { printf "%-14s %.0f ms, sd %.0f: %.2fx\n", name, a/1e3, b/1e3, b/a }'
}

compare e EE
compare Shakespeare Bard
