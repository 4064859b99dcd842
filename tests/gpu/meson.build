exits = executable('exits', 'exits.c', dependencies: [cuda_headers_dep, dl_dep, threads_dep])

# The CUDA programs are slow to compile and need a GPU to run, so only `ninja gpu-programs` (or a
# program's own path) builds them.
nvcc = find_program('nvcc', '/usr/local/cuda/bin/nvcc', required: false)
if not nvcc.found()
    subdir_done()
endif

nvcc_command = [
    nvcc, '-std=c++17', '-O2', '-I' + meson.project_source_root(), '-Xcompiler=-Wall,-Wextra',
    '-gencode=arch=compute_90,code=sm_90', '-gencode=arch=compute_75,code=compute_75',
    '-o', '@OUTPUT@', '@INPUT@', '-ldl', '-lpthread',
]
toolkit_libraries = import('fs').parent(nvcc.full_path()) / '../lib64'
link_flags = {
    'cases': [],
    'demo': [],
    'findings': [],
    'lives': [],
    'libraries': ['-lcublas', '-lcufft', '-Xlinker=-rpath=' + toolkit_libraries],
}

gpu_programs = [exits]
foreach name, flags : link_flags
    gpu_programs += custom_target(name,
                                  input: name + '.cu',
                                  output: name,
                                  depend_files: ['spin.cuh', 'support.cuh'],
                                  command: nvcc_command + flags,
                                  build_by_default: false)
endforeach
alias_target('gpu-programs', gpu_programs)
