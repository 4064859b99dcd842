#!/bin/bash
# usage: configure.sh BUILD [MESON_OPTION]...
# Sets up a build folder with the CUDA headers, or updates it if the options have changed.
set -euo pipefail

here=$(dirname "$(realpath "$0")")
build=$1
headers=$("$here/cuda-headers.sh")
options=("-Dtoolkit_include=$headers" "${@:2}")
stamp=$build/configured-with.txt

if [[ ! -f $build/build.ninja ]]; then
    meson setup "${options[@]}" "$build" "$here/.."
elif [[ ! -f $stamp || $(<"$stamp") != "${options[*]}" ]]; then
    meson configure "${options[@]}" "$build"
fi
echo "${options[*]}" >"$stamp"
