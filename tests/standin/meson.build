# Tables of CUPTI's own names, as array initializers: [211] = "cudaLaunchKernel_v7000",
fs = import('fs')
sed = find_program('sed')
name_tables = []
foreach table : [
    ['runtime_calls', 'cupti_runtime_cbid.h', 'CUPTI_RUNTIME_TRACE_CBID_([a-z_][A-Za-z0-9_]*)'],
    ['driver_calls', 'cupti_driver_cbid.h', 'CUPTI_DRIVER_TRACE_CBID_([a-z_][A-Za-z0-9_]*)'],
    ['results', 'cupti_result.h', '(CUPTI_[A-Z0-9_]*)'],
]
    headers = []
    foreach flag : cuda_flags
        header = flag.replace('-isystem', '') / table[1]
        if fs.is_file(header)
            headers += header
        endif
    endforeach
    assert(headers.length() > 0, 'no folder of CUDA headers holds ' + table[1])
    # From a file, because Meson turns a command's backslashes into slashes.
    script = configure_file(input: 'names.sed.in', output: table[0] + '.sed',
                            configuration: {'NAME': table[2]})
    name_tables += custom_target(table[0], input: [script, headers[0]], output: table[0] + '.inc',
                                 command: [sed, '-En', '-f', '@INPUT@'], capture: true)
endforeach

standin_deps = [cuda_headers_dep, threads_dep, dl_dep,
                declare_dependency(sources: name_tables, include_directories: root_include)]
standin_words = static_library('words', 'words.c', dependencies: standin_deps, pic: true)

# Linked as the real one is, since stepping aside for another profiler depends on it.
standin_cupti = shared_library(
    'cupti',
    files('cupti/activity.c', 'cupti/buffers.c', 'cupti/callbacks.c', 'cupti/gate.c'),
    soversion: '13',
    link_args: ['-Wl,-Bsymbolic', '-Wl,--hash-style=sysv', '-Wl,--default-symver'],
    link_with: standin_words,
    dependencies: standin_deps)

playjob_lib = static_library(
    'playjob',
    files('job/calls.c', 'job/clock.c', 'job/driver.c', 'job/guest.c', 'job/main.c',
          'job/memory.c', 'job/nvtx.c', 'job/process.c', 'job/step.c', 'job/streams.c',
          'job/threads.c', 'job/work.c'),
    pic: true,
    dependencies: standin_deps)

playjob_arguments = {'link_whole': playjob_lib, 'export_dynamic': true, 'dependencies': standin_deps}
executable('playjob-bare', link_with: standin_words, kwargs: playjob_arguments)
# Its references to CUPTI are all weak, so the linker must be told to keep the library.
executable('playjob',
           link_with: [standin_words, standin_cupti],
           link_args: ['-Wl,--no-as-needed,' + standin_cupti.full_path()],
           kwargs: playjob_arguments)

shared_module('recorder', files('recorder.c', 'recorder_script.c'), link_with: standin_words,
              dependencies: standin_deps)

shared_module('starve', 'starve.c', dependencies: standin_deps)
