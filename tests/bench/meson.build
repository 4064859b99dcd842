# The floor finds CUPTI and chooses calls with the agent's own code, so the two ask for the same.
floor = shared_library(
    'floor', 'floor.c',
    objects: agent.extract_objects('catalog.c', 'cupti_library.c', 'cupti_search.c', 'kept.c',
                                   'notes.c', 'settings.c'),
    dependencies: [proto_dep, cuda_headers_dep, threads_dep, dl_dep],
    link_args: ['-Wl,--exclude-libs,ALL'] + whole_program)

if nvcc.found()
    alias_target('bench-programs', floor,
                 custom_target('launches', input: 'launches.cu', output: 'launches',
                               depend_files: '../gpu/support.cuh', command: nvcc_command,
                               build_by_default: false))
endif

node_lib = static_library('node', 'node.c', dependencies: sender_dep)
executable('agents', 'agents.c', link_with: node_lib, dependencies: sender_dep)
executable('wide', 'wide.c', link_with: node_lib, dependencies: [sender_dep, sqlite_dep])
