if static_libs
    libuv_dep = declare_dependency(
        dependencies: [cc.find_library('uv_a', static: true), dl_dep, threads_dep])
else
    libuv_dep = dependency('libuv')
endif

# libiberty comes only as an archive.
libiberty_dep = cc.find_library('iberty', static: true, has_headers: 'libiberty/demangle.h')

inih_dep = dependency('inih', static: static_libs)
http_parser_dep = cc.find_library('http_parser', static: static_libs, has_headers: 'http_parser.h')

collectord_deps = [dl_dep, http_parser_dep, inih_dep, m_dep,
                   libiberty_dep, libuv_dep, proto_dep, schema_dep, threads_dep]
collectord_lib = static_library(
    'collectord',
    files('arena.c', 'cache.c', 'channel.c', 'client.c', 'detail.c', 'dictionary.c', 'kinds.c',
          'levels.c', 'listener.c', 'mailbox.c', 'message.c', 'notes.c', 'process.c', 'server.c', 'sql.c',
          'stage.c', 'store.c', 'symbol.c', 'text.c', 'writer.c'),
    files('config.c', 'config_file.c', 'endpoint.c', 'http.c', 'metrics.c', 'monitor.c', 'nvml.c',
          'report.c', 'sampler.c', 'snapshot.c', 'systemd.c'),
    files('cgroup.c', 'peer.c', 'procfs.c', 'pull.c', 'quota.c', 'requests.c'),
    files('budget.c', 'busy.c', 'gpus.c', 'live.c', 'map.c', 'pace.c', 'retention.c', 'ring.c',
          'roster.c', 'sort.c', 'space.c', 'stats.c', 'usage.c', 'wal.c'),
    dependencies: collectord_deps)
collectord_dep = declare_dependency(link_with: collectord_lib, dependencies: collectord_deps)

collectord = executable('collectord', 'main.c', dependencies: collectord_dep, install: true)
