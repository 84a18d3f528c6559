#!/bin/bash
# shellcheck source=tests/support/command.sh
source "$(dirname "$0")/../support/command.sh"

here=$(realpath "$(dirname "$0")")

test_the_unmodified_wrapper_works() {
    [[ -f ${FALLWAY_CLIENTS:-}/cuda_replace_wrapper.py ]] || skip "the outside clients are not here"
    [[ -z $FALLWAY_SANITIZE ]] || skip "Python cannot load a sanitized library"
    need_program python3
    PYTHONPATH=$FALLWAY_CLIENTS python3 -B "$here/wrapper_client.py" \
        "$FALLWAY_BUILD_DIR/lib/libcuda_replace.so"
}

run_tests
