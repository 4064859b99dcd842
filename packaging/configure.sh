#!/bin/bash
# usage: configure.sh BUILD [MESON_OPTION]...
# Sets up a build folder with the CUDA headers and DuckDB, or updates it if the options have changed.
set -euo pipefail

here=$(dirname "$(realpath "$0")")
build=$1
headers=$("$here/cuda-headers.sh")
duckdb=$("$here/duckdb.sh")
options=("-Dtoolkit_include=$headers" "-Dduckdb_prefix=$duckdb" "${@:2}")
stamp=$build/configured-with.txt

if [[ ! -f $build/build.ninja ]]; then
    meson setup "${options[@]}" "$build" "$here/.."
elif [[ ! -f $stamp || $(<"$stamp") != "${options[*]}" ]]; then
    meson setup --reconfigure "${options[@]}" "$build" "$here/.."
fi
echo "${options[*]}" >"$stamp"
