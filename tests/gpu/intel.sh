#!/usr/bin/env bash
# Intel's runtime for CPUs runs the commands of different queues in whatever order its threads
# reach them. That shows most in a new process on a busy machine.

# shellcheck source=../support/command.sh
source "$(dirname "$0")/../support/command.sh"

# The runtime names its device as the processor names itself. PoCL adds a prefix.
test_the_device_is_the_processor_under_intels_runtime() {
    fallway info --json >info.json
    expect_output "opencl" jq -r '.backends[].name' info.json
    expect_output "Intel(R) Corporation" jq -r '.backends[0].vendor' info.json
    expect_equal "$(jq -r '.backends[0].device' info.json | xargs)" \
        "$(sed -n '/^model name/{s/[^:]*://p;q}' /proc/cpuinfo | xargs)"
}

test_300_small_replaces_are_right_with_four_at_once() {
    echo "a cat sat" >input
    expect_output "a tiger sat" fallway replace cat tiger input
    seq 300 | xargs -P 4 -I{} fallway replace cat tiger input -o output-{}
    expect_equal "$(cat output-* | grep -acx "a tiger sat")" 300
}

run_tests
