agent_sources = files(
    'agent.c', 'bell.c', 'notes.c', 'settings.c',
    # On the job's threads.
    'buffers.c', 'callbacks.c', 'calls.c', 'kept.c', 'lanes.c', 'nvtx.c', 'vacancy.c',
    # The hold on CUPTI.
    'catalog.c', 'cupti_clock.c', 'cupti_library.c', 'cupti_search.c', 'guest.c', 'interpose.c',
    'recording.c', 'tracer.c',
    # From records to batches.
    'batch.c', 'decode_activity.c', 'decode_events.c', 'decode_unified.c', 'interner.c',
    'launches.c', 'pump.c', 'site.c', 'table.c', 'timebase.c',
    # From batches to collectord.
    'hello.c', 'outbox.c', 'own_socket.c', 'uplink.c')

# A record passes through many small functions in several files, so they are inlined across files.
whole_program = []
if cc.get_id() == 'gcc' and get_option('optimization') in ['2', '3']
    whole_program = ['-flto=auto', '-O3']
endif

agent = shared_library(
    'warpline-agent', agent_sources,
    c_args: ['-DNVTX_NO_IMPL'] + whole_program,
    dependencies: [proto_dep, cuda_headers_dep, threads_dep, dl_dep],
    # nodelete: threads and hooks outlive any dlclose. now: no lazy binding in a signal handler.
    link_args: ['-Wl,--exclude-libs,ALL', '-Wl,-z,nodelete', '-Wl,-z,now',
                '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map'] + whole_program,
    link_depends: 'exports.map',
    install: true,
    install_dir: 'lib/warpline')
