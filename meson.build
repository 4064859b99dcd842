project('warpline', 'c',
        version: '0.1.0',
        license: 'Apache-2.0',
        meson_version: '>= 0.61',
        default_options: ['c_std=gnu11', 'warning_level=2', 'buildtype=debugoptimized'])

cc = meson.get_compiler('c')
static_libs = get_option('static_libs')

add_project_arguments(
    '-D_GNU_SOURCE',
    '-DWARPLINE_VERSION="@0@"'.format(meson.project_version()),
    '-fvisibility=hidden',
    cc.get_supported_arguments('-Wshadow', '-Wformat=2', '-Wmissing-prototypes',
                               '-Wstrict-prototypes', '-Wvla', '-Wundef'),
    language: 'c')

# Every header is included by its path from here: "proto/frame.h".
root_include = include_directories('.')

threads_dep = dependency('threads')
dl_dep = cc.find_library('dl', required: false)
m_dep = cc.find_library('m', required: false)

cuda_flags = []
foreach folder : get_option('toolkit_include')
    cuda_flags += ['-isystem' + folder]
endforeach
cuda_headers_dep = declare_dependency(compile_args: cuda_flags)

subdir('common')
subdir('proto')
subdir('schema')
subdir('schema/reports')
subdir('agent')
subdir('collectord')
subdir('cli')
subdir('fleet')
if get_option('tests')
    subdir('tests')
endif
