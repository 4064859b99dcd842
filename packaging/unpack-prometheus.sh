#!/bin/bash
# Unpacks the distribution's Prometheus into .deps/prometheus for the tests, if it is not there.
# Installing the package would also start it as a service, on every address of the machine.
set -euo pipefail

target=$(dirname "$(dirname "$(realpath "$0")")")/.deps/prometheus

[[ ! -d $target ]] || exit 0
if ! command -v apt-get >/dev/null; then
    echo "This system has no apt. The tests use prometheus and promtool if they are on PATH." >&2
    exit 0
fi

mkdir -p "$(dirname "$target")"
partial=$(mktemp -d "$target.XXXXXX")
trap 'rm -rf "$partial"' EXIT
cd "$partial"

# The machine's package lists may be stale or missing, and only root can refresh those.
apt=(apt-get -qq -o "APT::Sandbox::User=$(id -un)")
private=(-o "Dir::State::Lists=$partial/lists" -o "Dir::Cache=$partial/cache")
# Newer releases have promtool in a package of its own.
download() {
    "${apt[@]}" "$@" download prometheus || return
    dpkg-deb --contents prometheus_*.deb | grep 'bin/promtool$' >/dev/null ||
        "${apt[@]}" "$@" download promtool
}
if ! download 2>/dev/null; then
    mkdir -p lists/partial cache
    "${apt[@]}" "${private[@]}" update || true
    download "${private[@]}"
fi
for package in ./*.deb; do
    dpkg-deb --extract "$package" root
done
mv -T root/usr/bin "$target"
