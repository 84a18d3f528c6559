# shellcheck shell=bash
# The tests that every release has of its options, settings and JSON members, which $stored lists.
: "${stored:?}" "${out:=}"

plain() {
    printf 'Every backend gives the same answer.\n%.0s' {1..5000}
}

test_every_option_remains() {
    local command options option
    while IFS=: read -r command options; do
        # shellcheck disable=SC2086 # a command may be two words
        expect_status 0 fallway $command --help
        for option in $options; do
            grep -qE -- "^ +(-., )?${option}[ ,]" <<<"$out" || fail "$command has lost $option"
        done
    done <"$stored/options.txt"
}

test_every_setting_remains() {
    expect_status 0 fallway config check "$stored/every-key.ini"
    expect_contains "$out" "every-key.ini: ok"
}

test_every_json_member_remains() {
    need_program jq
    expect_status 0 fallway info --json --backend reference
    jq -r 'paths | map(strings) | join(".")' <<<"$out" | sort -u >members
    expect_output "" comm -13 members <(sort "$stored/info-members.txt")
}
