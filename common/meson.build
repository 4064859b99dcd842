# Small helpers that more than one part needs. Those that the agent calls use libc alone.
common_lib = static_library('common', files('problem.c', 'units.c', 'unix_socket.c'),
                            include_directories: root_include, pic: true)
common_dep = declare_dependency(link_with: common_lib, include_directories: root_include)
