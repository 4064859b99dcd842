#!/bin/bash
# usage: run.sh [LIBFUZZER_OPTION]...
# Builds the fuzzer in build-fuzz/ and runs it briefly with a fixed seed. Options override that, as
# in: run.sh -seed=0 -runs=-1 -max_total_time=600. An input that fails is left in build-fuzz/.
set -euo pipefail
cd "$(dirname "$0")/../.."

build=$PWD/build-fuzz
CC=clang packaging/configure.sh "$build" -Db_sanitize=address,undefined -Db_lundef=false \
    -Doptimization=0 -Dc_args='-fsanitize=fuzzer-no-link -fno-sanitize-recover=all' >/dev/null
ninja -C "$build" --quiet tests/fuzz/fuzz_ingest

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir "$scratch/corpus"
PYTHONPATH=tests /usr/bin/python3 tests/fuzz/seeds.py "$scratch/corpus"

# Older sanitizer runtimes cannot start under the address randomization of newer kernels.
launcher=(env)
setarch -R true 2>/dev/null && launcher=(setarch -R)

ulimit -s 262144 # SYMBOL_STACK_SIZE, in KiB
cd "$scratch"
# Leaks are looked for once, at the end: the store keeps memory from one input to the next.
"${launcher[@]}" "$build/tests/fuzz/fuzz_ingest" -seed=1 -runs=30000 -max_total_time=15 -timeout=20 \
    -max_len=8192 -detect_leaks=0 -verbosity=0 -print_funcs=0 -print_final_stats=1 \
    -artifact_prefix="$build/" "$@" corpus
