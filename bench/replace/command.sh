#!/bin/bash
# Times `fallway replace` beside sd, file to file, and checks that they agree. The target is 4x.
# Usage: command.sh FALLWAY TEXT [COPIES]
set -euo pipefail

fallway=$1
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
for _ in $(seq "${3:-5}"); do cat "$2"; done >"$scratch/text"

# Prints the least of three times, in microseconds, of a command that writes the file $1.
best_time() {
    for _ in 1 2 3; do
        rm -f "$1"
        local start=${EPOCHREALTIME/[.,]/}
        "${@:2}" <"$scratch/text" >"$1"
        echo $((${EPOCHREALTIME/[.,]/} - start))
    done | sort -n | sed -n 1p
}

compare() {
    local ours theirs
    ours=$(best_time "$scratch/ours" "$fallway" replace "$1" "$2")
    theirs=$(best_time "$scratch/theirs" sd -s "$1" "$2")
    cmp "$scratch/ours" "$scratch/theirs"
    awk -v name="'$1'" -v size="$(stat -c %s "$scratch/text")" -v a="$ours" -v b="$theirs" \
        'BEGIN { printf "%-14s %.2f GB/s, sd %.2f: %.1fx\n", name, size/a/1e3, size/b/1e3, b/a }'
}

compare Shakespeare Bard
compare ' the ' ' those '
compare e EE
