#!/bin/bash
# Prints the prefix of DuckDB's C library, which only warpline-fleet needs: $DUCKDB_HOME, or else a
# copy in .deps/ that micromamba fetches once. Prints nothing if the system has the library, or if
# it cannot be had.
set -euo pipefail

version=1.5.1
# The header is older, so that the program keeps to the C API of 1.0 and runs with any later library.
api_version=0.10.3
fetched=$(dirname "$(dirname "$(realpath "$0")")")/.deps/duckdb-$version

on_system() {
    echo 'int main(void) { return !duckdb_library_version(); }' |
        ${CC:-cc} -include duckdb.h -x c - -lduckdb -o /dev/null 2>/dev/null
}

create() {
    micromamba create --quiet --yes --override-channels --channel conda-forge --prefix "$@"
}

# The header comes last, so that it marks a whole copy.
fetch() {
    command -v micromamba >/dev/null || return
    echo "Fetching DuckDB $version, for 'warpline ship' and 'warpline fleet'."
    rm -rf "$fetched"
    create "$fetched" "libduckdb=$version" &&
        create "$fetched/api" --no-deps "libduckdb-devel=$api_version" &&
        install -D -m 644 -t "$fetched/include" "$fetched/api/include/duckdb.h"
}

if [[ -n ${DUCKDB_HOME:-} ]]; then
    realpath "$DUCKDB_HOME"
elif on_system; then
    exit
elif [[ -f $fetched/include/duckdb.h ]] || fetch >&2; then
    echo "$fetched"
else
    echo "Building without 'warpline ship' and 'warpline fleet', which need DuckDB's C library." \
        "To have them, install micromamba, or put include/duckdb.h and lib/libduckdb.so" \
        "(1.0 or later) under /usr/local or \$DUCKDB_HOME, and build again." >&2
fi
