#!/bin/bash
# usage: install-packages.sh GROUP...
# Installs the Debian or Ubuntu packages of each group that are missing, and does nothing if none is.
set -euo pipefail

declare -A groups=(
    [build]="gcc g++ libc6-dev make meson ninja-build pkg-config protobuf-c-compiler
             protobuf-compiler libprotobuf-c-dev libuv1-dev libsqlite3-dev libiberty-dev
             libinih-dev libhttp-parser-dev libcmocka-dev sqlite3 zlib1g-dev"
    [test]="binutils clang libclang-rt-dev python3-pytest python3-protobuf"
    [lint]="clang-format clang-tidy eslint shellcheck python3-venv"
    [pip]="ca-certificates python3-pip"
)

# Ubuntu 22.04 has no such package: its clang brings the sanitizer runtimes.
if grep -qsx 'UBUNTU_CODENAME=jammy' /etc/os-release; then
    groups[test]=${groups[test]/libclang-rt-dev/}
fi

# Ubuntu has Chromium only as a snap, so there the tests of the page are skipped.
if grep -qsx 'ID=debian' /etc/os-release; then
    groups[test]+=" chromium-headless-shell"
fi

is_installed() {
    [[ $(dpkg-query --show --showformat='${db:Status-Status}\n' "$1" 2>/dev/null) =~ (^|$'\n')installed ]]
}

as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

wanted=()
for group; do
    read -r -d '' -a packages <<<"${groups[$group]:?there is no such group}" || true
    wanted+=("${packages[@]}")
done

if ! command -v apt-get >/dev/null; then
    echo "This system has no apt. Warpline needs its equivalents of: ${wanted[*]}" >&2
    exit 0
fi

missing=()
for package in "${wanted[@]}"; do
    is_installed "$package" || missing+=("$package")
done
((${#missing[@]} > 0)) || exit 0

if ((EUID != 0)) && ! command -v sudo >/dev/null; then
    echo "Packages are missing, and there is no sudo. As root, run: apt-get install ${missing[*]}" >&2
    exit 1
fi

echo "Installing ${missing[*]}"
# One unreachable third-party source fails the update, though the packages may well be there.
as_root apt-get update -qq || true
as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq -y --no-install-recommends -o DPkg::Lock::Timeout=300 "${missing[@]}"
