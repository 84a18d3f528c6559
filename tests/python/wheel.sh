#!/usr/bin/env bash
# Builds a wheel from a git URL, installs it, and tests that copy away from the checkout.

# shellcheck source=../support/command.sh
source "$(dirname "$0")/../support/command.sh"

test_the_installed_wheel() {
    [[ -x ${FALLWAY_PYTHON:-} ]] || skip "FALLWAY_PYTHON is not set; scripts/test sets it"
    local pip=("$FALLWAY_PYTHON" -m pip --disable-pip-version-check --no-cache-dir)
    make_repository source
    export SKBUILD_CMAKE_BUILD_TYPE=Debug # it compiles in a quarter of the time
    expect_status 0 "${pip[@]}" wheel --no-deps --no-build-isolation "git+file://$PWD/source"
    rm -rf source
    expect_status 0 "${pip[@]}" install --no-deps --target site fallway-*.whl
    PATH=$PWD/site/bin:$PATH PYTHONPATH=$PWD/site PYTHONDONTWRITEBYTECODE=1 \
        "$FALLWAY_PYTHON" -m pytest -q -p no:cacheprovider "$FALLWAY_SOURCE_DIR"/tests/{python,v1}
}

run_tests
