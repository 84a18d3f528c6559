#!/usr/bin/env bash
# Builds a wheel from a git URL, makes it portable, installs it, and tests that copy away from the checkout.

# shellcheck source=../support/command.sh
source "$(dirname "$0")/../support/command.sh"

# libraries_from_outside FOLDER: those that its programs load, but for what every Linux has.
libraries_from_outside() {
    find "$1/_fallway" -type f \( -name '*.so*' -o -executable \) -exec ldd {} + |
        awk -v inside="$PWD/$1/" '
            $2 == "=>" && index($3, inside) != 1 && $1 !~ /^lib(c|m|z|gcc_s|stdc[+][+])[.]so/ { print $1 }'
}

test_the_installed_wheel() {
    [[ -x ${FALLWAY_PYTHON:-} ]] || skip "FALLWAY_PYTHON is not set; scripts/test sets it"
    local pip=("$FALLWAY_PYTHON" -m pip --disable-pip-version-check --no-cache-dir)
    make_repository source
    export SKBUILD_CMAKE_BUILD_TYPE=Debug # it compiles in a quarter of the time
    expect_status 0 "${pip[@]}" wheel --no-deps --no-build-isolation "git+file://$PWD/source"
    rm -rf source
    expect_status 0 "${pip[@]}" install --no-deps --target plain fallway-*.whl
    expect_output ok env PYTHONPATH=plain "$FALLWAY_PYTHON" "$FALLWAY_SOURCE_DIR/tests/python/smoke.py"
    expect_contains "$(libraries_from_outside plain)" libisal

    PATH=${FALLWAY_PYTHON%/*}:$PATH \
        expect_status 0 "$FALLWAY_SOURCE_DIR/scripts/repair-wheel" fallway-*.whl dist
    expect_status 0 "${pip[@]}" install --no-deps --target site dist/fallway-*-abi3-manylinux*.whl
    expect_equal "$(libraries_from_outside site)" ""
    [[ -s $(echo site/fallway-*.dist-info/licenses/libisal*.txt) ]] || fail "a licence is missing"
    PATH=$PWD/site/bin:$PATH PYTHONPATH=$PWD/site PYTHONDONTWRITEBYTECODE=1 \
        "$FALLWAY_PYTHON" -m pytest -q -p no:cacheprovider "$FALLWAY_SOURCE_DIR"/tests/{python,v1}
}

run_tests
