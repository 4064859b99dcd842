#!/bin/bash
# Prints the folders that hold the CUDA 13, CUPTI and NVTX headers, with commas between them.
# They are those of the Toolkit at $CUDA_HOME (default /usr/local/cuda) if it is a whole CUDA 13.
# Otherwise the headers are fetched into .deps/, once for each version of cuda-headers.txt.
set -euo pipefail

here=$(dirname "$(realpath "$0")")
toolkit=$(realpath -ms "${CUDA_HOME:-/usr/local/cuda}")
pins=$here/cuda-headers.txt
fetched=$(dirname "$here")/.deps/cuda-$(sha256sum <"$pins" | cut -c1-12)

print_toolkit() {
    local include=$toolkit/include cupti=$toolkit/extras/CUPTI/include

    grep -Eqs '^#define CUDA_VERSION 13[0-9]{3}' "$include/cuda.h" || return
    [[ -f $include/nvtx3/nvToolsExt.h && -f $include/crt/host_defines.h ]] || return
    if [[ -f $include/cupti.h ]]; then
        echo "$include"
    else
        [[ -f $cupti/cupti.h ]] && echo "$include,$cupti"
    fi
}

fetch() {
    echo "There is no CUDA 13 Toolkit with CUPTI at $toolkit; fetching NVIDIA's headers."
    "$here/install-packages.sh" pip
    mkdir -p "$(dirname "$fetched")"
    partial=$(mktemp -d "$fetched.XXXXXX")
    trap 'rm -rf "$partial"' EXIT
    PIP_ROOT_USER_ACTION=ignore PIP_USER=no /usr/bin/python3 -m pip install --quiet --no-deps \
        --only-binary :all: --require-hashes --requirement "$pins" --target "$partial"
    mv -T "$partial/nvidia/cu13/include" "$fetched"
}

print_toolkit && exit
[[ -d $fetched ]] || fetch >&2
echo "$fetched"
