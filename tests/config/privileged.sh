#!/usr/bin/env bash

# shellcheck source=../support/command.sh
source "$(dirname "$0")/../support/command.sh"

test_a_privileged_process_ignores_the_environment() {
    cp "$(type -P test-print-backends)" program
    mkdir fallway
    printf '[other]\nplugin = reference\n[fallway]\nbackends = other\n' >fallway/fallway.ini
    expect_output "plain: other" env -i XDG_CONFIG_HOME="$PWD" ./program

    chgrp 65534 program 2>/dev/null || skip "only root can make a set-group-ID program"
    chmod g+s program
    local usual
    usual=$(env -i ./program)
    [[ $usual == privileged:* ]] || skip "set-group-ID has no effect here"
    expect_output "$usual" env -i XDG_CONFIG_HOME="$PWD" ./program
    expect_output "$usual" env -i FALLWAY_CONFIG="$PWD/fallway/fallway.ini" ./program
    expect_output "$usual" env -i FALLWAY_BACKENDS=reference ./program
}

run_tests
