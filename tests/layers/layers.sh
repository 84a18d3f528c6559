#!/usr/bin/env bash
# The folders depend one way, and the check that says so can fail.

# shellcheck source=../support/command.sh
source "$(dirname "$0")/../support/command.sh"

check_layers() {
    python3 "$FALLWAY_SOURCE_DIR/scripts/check_layers.py" "$@"
}

test_the_tree_keeps_to_its_layers() {
    expect_status 0 check_layers
}

# expect_refusal FILE LINE MESSAGE
expect_refusal() {
    rm -rf tree
    mkdir tree
    cp -r "$FALLWAY_SOURCE_DIR"/{host,plugins,plugin-api} tree
    echo "$2" >>"tree/$1"
    expect_error 1 "$3" check_layers tree
}

test_each_kind_of_breach_is_found() {
    expect_refusal host/backend/backend.c '#include "dispatch/call.h"' "may not include"
    expect_refusal host/base/pool.c '#include "common/job.h"' "may not include"
    expect_refusal plugins/common/job.c '#include "base/error.h"' "may not include"
    expect_refusal host/ops/align/operation.c '#include "ops/replace/rules.h"' "may not include"
    expect_refusal host/programs/cli/main.c '#include "base/error.h"' "may not include"
    expect_refusal host/memory/blob.c '#include <sys/mman.h>' "behind host/os"
    expect_refusal host/base/log.c 'struct a {}; struct a {}; struct a {};' "struct a is defined"
}

run_tests
