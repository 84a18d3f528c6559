# shellcheck shell=bash
# What scripts/demo, scripts/test and .ci/run share. Sourcing it moves to the top of the checkout.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

build_dir=$(realpath -m "${FALLWAY_BUILD_DIR:-build}")
venv=$build_dir/venv
ctest=(ctest)

step() {
    printf '\n== %s\n' "$*"
}

as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

update_package_lists() {
    [[ -n ${lists_are_fresh:-} ]] || as_root apt-get update -qq
    lists_are_fresh=1
}

# Installs those of the Debian packages that are missing.
install_packages() {
    if ! command -v dpkg-query >/dev/null; then
        echo "This is not Debian or Ubuntu, so install the equivalents of these yourself: $*" >&2
        return
    fi
    local package missing=()
    for package; do
        dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    step "Installing ${missing[*]}"
    update_package_lists
    as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get -o DPkg::Lock::Timeout=300 install -y -qq --no-install-recommends "${missing[@]}"
}

library_packages=(libc6-dev libinih-dev libdeflate-dev zlib1g-dev libjansson-dev libutf8proc-dev
    libxxhash-dev libisal-dev libzstd-dev liblz4-dev liblzma-dev libbz2-dev libsnappy-dev
    ocl-icd-opencl-dev libcmocka-dev)
[[ $(uname -m) != aarch64 ]] || library_packages+=(libsimde-dev)

# The CUDA Toolkit is not among these: the cuda plugin is built if CMake finds one.
install_build_packages() {
    install_packages gcc cmake ninja-build pkg-config "${library_packages[@]}" "$@"
}

# configure FOLDER [CMAKE_OPTION...]: a folder that exists keeps its generator.
configure() {
    local generator=(-G Ninja)
    [[ ! -e $1/CMakeCache.txt ]] || generator=()
    cmake -S . -B "$1" "${generator[@]}" --log-level=WARNING "${@:2}"
}

# build FOLDER [TARGET...]
build() {
    local targets=("${@:2}")
    cmake --build "$1" --parallel "$(nproc)" --target "${targets[@]:-all}"
}

# run_ctest FOLDER [CTEST_OPTION...]
run_ctest() {
    "${ctest[@]}" --test-dir "$1" --parallel "$(nproc)" --output-on-failure --no-tests=error "${@:2}"
}

# install_python_packages FOLDER REQUIREMENTS: into a virtual environment, unless it has them.
install_python_packages() {
    cmp -s "$2" "$1/requirements.txt" && return
    step "Installing Python packages into $1"
    python3 -m venv "$1"
    "$1/bin/pip" install --quiet --disable-pip-version-check -r "$2"
    cp "$2" "$1/requirements.txt"
}

# PoCL runs the OpenCL kernels on the CPU, and qemu-user stands in for a CPU without AVX2.
install_test_packages() {
    install_build_packages g++ make git file jq groff-base dpkg-dev lintian pocl-opencl-icd \
        qemu-user tabix samtools acl attr zstd lz4 xz-utils bzip2 pigz isal time \
        python3 python3-dev python3-venv
    install_python_packages "$venv" python/requirements-dev.txt
    # Only its reader of shards is used, which can do without PyTorch.
    "$venv/bin/pip" install --quiet --disable-pip-version-check --no-deps megatron-core
}
