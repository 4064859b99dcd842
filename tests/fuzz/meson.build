# The object is always built, so that it keeps up with the code. tests/fuzz/run.sh links it.
fuzz_ingest_lib = static_library('fuzz_ingest', 'fuzz_ingest.c', dependencies: collectord_dep)
if cc.get_id() == 'clang' and '-fsanitize=fuzzer-no-link' in get_option('c_args')
    executable('fuzz_ingest', link_whole: fuzz_ingest_lib, dependencies: collectord_dep,
               link_args: '-fsanitize=fuzzer')
endif
