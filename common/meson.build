# Small helpers that more than one part needs. They use libc alone, since the agent links them.
common_lib = static_library('common', files('problem.c', 'unix_socket.c'),
                            include_directories: root_include, pic: true)
common_dep = declare_dependency(link_with: common_lib, include_directories: root_include)
