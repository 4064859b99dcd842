protoc = find_program('protoc-c', 'protoc')

# Always static: the agent may need nothing but libc.
protobuf_c_dep = dependency('libprotobuf-c', static: true)

proto_sources = []
proto_headers = []
foreach name : ['agent', 'batch', 'control', 'status']
    generated = custom_target(
        name + '.pb-c',
        input: name + '.proto',
        output: [name + '.pb-c.c', name + '.pb-c.h'],
        depend_files: ['agent.proto', 'batch.proto', 'status.proto'],
        command: [protoc, '--proto_path=@CURRENT_SOURCE_DIR@', '--c_out=@OUTDIR@', '@INPUT@'])
    proto_sources += generated[0]
    proto_headers += generated[1]
endforeach

proto_lib = static_library('proto', files('frame.c', 'names.c'), proto_sources, proto_headers,
                           dependencies: [common_dep, protobuf_c_dep], pic: true)
proto_dep = declare_dependency(link_with: proto_lib, sources: proto_headers,
                               include_directories: include_directories('.'),
                               dependencies: [common_dep, protobuf_c_dep])
