#!/bin/bash
# manifest_test.sh KIND: runs the rows of that kind in the outside cases' files/manifest.tsv, which
# try the command on files as its users have them. A row is KIND, NAME, a bash command and one of:
#   out:TEXT    status 0, and exactly TEXT on standard output, with its escapes read
#   error:WORD  status 1 or 2, and WORD on standard error, in either case
#   says:WORD   WORD on standard error, with any status
# shellcheck source=tests/support/command.sh
source "$(dirname "$0")/../support/command.sh"

need_cases
readonly folder=$FALLWAY_CASES/files
[[ -f $folder/manifest.tsv ]] || skip "the outside cases have no files/manifest.tsv"

# row_passes COMMAND EXPECTED: leaves the command's status in $status, and its output in $scratch.
row_passes() {
    local wanted=${2#*:}
    rm -rf "$scratch/copy"
    cp -R --no-preserve=mode "$folder" "$scratch/copy"
    (cd "$scratch/copy" && bash -c "$1") </dev/null >"$scratch/out" 2>"$scratch/err"
    status=$?
    case $2 in
    out:*) ((status == 0)) && printf %b "$wanted" | cmp -s - "$scratch/out" ;;
    error:*) ((status == 1 || status == 2)) && grep -qiF -e "$wanted" "$scratch/err" ;;
    says:*) grep -qiF -e "$wanted" "$scratch/err" ;;
    *) false ;;
    esac
}

ran=0 failed=0
while IFS=$'\t' read -r kind name command expected; do
    [[ $kind == "$1" ]] || continue
    ran=$((ran + 1))
    if row_passes "$command" "$expected"; then
        echo "ok      $name"
    else
        failed=$((failed + 1))
        printf 'FAILED  %s\n  %s\n  expected %s, got status %s\n' \
            "$name" "$command" "$expected" "$status"
        head -c 500 "$scratch/out" "$scratch/err" | cat -v
        echo
    fi
done <"$folder/manifest.tsv"
echo "$failed of $ran rows failed"
((ran > 0 && failed == 0))
