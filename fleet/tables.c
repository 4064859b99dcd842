#include "fleet/tables.h"

#include "common/util.h"

/* clang-format off */
#define INTEGER(name) {#name, FLEET_INTEGER, NULL}
#define TEXT(name) {#name, FLEET_TEXT, NULL}
#define COLUMNS(...) (const struct fleet_column[]){__VA_ARGS__, {0}}

#define PROCESS \
    INTEGER(process_id), {"process_key", FLEET_TEXT, "p.process_key"}, \
    {"pid", FLEET_INTEGER, "p.pid"}, {"uid", FLEET_INTEGER, "p.uid"}, \
    {"job", FLEET_TEXT, "p.job"}, {"rank", FLEET_INTEGER, "p.rank"}, \
    {"command", FLEET_TEXT, "p.command"}, {"container", FLEET_TEXT, "p.container"}
#define GPU INTEGER(gpu), {"gpu_uuid", FLEET_TEXT, "g.uuid"}, {"gpu_name", FLEET_TEXT, "g.name"}
#define SPAN INTEGER(start_ns), INTEGER(end_ns), INTEGER(duration_ns)
#define WORK \
    PROCESS, GPU, INTEGER(context), INTEGER(stream), SPAN, INTEGER(correlation_id), \
    INTEGER(graph_id), INTEGER(graph_node_id), INTEGER(launch_ns), INTEGER(thread_id)
#define NAMES TEXT(name), TEXT(short_name), TEXT(mangled_name)

#define DETAIL .dating = DATED_BY_TIME, .time_column = "start_ns", .detail = true

const struct fleet_table fleet_tables[] = {
    {"gpus",
     COLUMNS(GPU, TEXT(uuid), TEXT(parent_uuid), TEXT(name), TEXT(compute_capability),
             INTEGER(memory_bytes)),
     .dating = DATED_NEVER},
    {"processes",
     COLUMNS(PROCESS, INTEGER(started_ns), INTEGER(ended_ns), TEXT(state), INTEGER(cupti_version),
             TEXT(agent_version)),
     .dating = DATED_BY_PROCESS},
    {"losses",
     COLUMNS(PROCESS, TEXT(cause), TEXT(category), INTEGER(records), INTEGER(start_ns),
             INTEGER(end_ns)),
     .dating = DATED_BY_PROCESS},
    {"recent_launches",
     COLUMNS(PROCESS, INTEGER(thread_id), INTEGER(stream), TEXT(name), INTEGER(correlation_id),
             INTEGER(launch_ns)),
     .dating = DATED_BY_PROCESS},
    {"kernel_stats",
     COLUMNS(INTEGER(minute_ns), PROCESS, GPU, NAMES, INTEGER(calls), INTEGER(total_ns),
             INTEGER(min_ns), INTEGER(max_ns)),
     .dating = DATED_BY_TIME, .time_column = "minute_ns"},
    {"gpu_usage",
     COLUMNS(INTEGER(second_ns), PROCESS, GPU, INTEGER(busy_ns), INTEGER(kernels),
             INTEGER(h2d_bytes), INTEGER(d2h_bytes), INTEGER(d2d_bytes), INTEGER(p2p_bytes),
             INTEGER(h2h_bytes)),
     .dating = DATED_BY_TIME, .time_column = "second_ns"},
    {"gpu_samples",
     COLUMNS(INTEGER(time_ns), GPU, INTEGER(gpu_percent), INTEGER(memory_percent), INTEGER(sm_mhz),
             INTEGER(memory_mhz), INTEGER(power_mw), INTEGER(temperature_c),
             INTEGER(memory_used_bytes), TEXT(throttle_reasons), INTEGER(throttle_bits)),
     .dating = DATED_BY_TIME, .time_column = "time_ns"},
    {"kernels",
     COLUMNS(WORK, NAMES, INTEGER(grid_x), INTEGER(grid_y), INTEGER(grid_z), INTEGER(block_x),
             INTEGER(block_y), INTEGER(block_z), INTEGER(registers), INTEGER(static_shared_bytes),
             INTEGER(dynamic_shared_bytes)),
     DETAIL},
    {"memcpys",
     COLUMNS(WORK, TEXT(kind), INTEGER(bytes), TEXT(src_memory), TEXT(dst_memory),
             INTEGER(src_gpu), INTEGER(dst_gpu)),
     DETAIL},
    {"memsets", COLUMNS(WORK, INTEGER(bytes), INTEGER(value), TEXT(memory)), DETAIL},
    {"graph_launches", COLUMNS(WORK), DETAIL},
    {"um_faults",
     COLUMNS(PROCESS, GPU, TEXT(side), SPAN, INTEGER(address), TEXT(access), INTEGER(fault_groups),
             TEXT(site)),
     DETAIL},
    {"um_migrations",
     COLUMNS(PROCESS, TEXT(kind), INTEGER(src_gpu), INTEGER(dst_gpu), SPAN, INTEGER(address),
             INTEGER(bytes), TEXT(cause)),
     DETAIL},
    {"um_events",
     COLUMNS(PROCESS, GPU, TEXT(kind), INTEGER(peer_gpu), SPAN, INTEGER(address), INTEGER(bytes),
             TEXT(cause)),
     DETAIL},
    {"allocations",
     COLUMNS(PROCESS, GPU, INTEGER(address), INTEGER(bytes), TEXT(memory), INTEGER(start_ns),
             INTEGER(end_ns), TEXT(site)),
     DETAIL},
    {"api_calls",
     COLUMNS(PROCESS, INTEGER(thread_id), SPAN, TEXT(api), TEXT(name), TEXT(versioned_name),
             INTEGER(correlation_id), INTEGER(result)),
     DETAIL},
    {"nvtx_ranges",
     COLUMNS(PROCESS, INTEGER(thread_id), SPAN, TEXT(name), TEXT(domain), TEXT(kind)),
     DETAIL},
};
/* clang-format on */

const size_t fleet_table_count = ARRAY_SIZE(fleet_tables);

const char *fleet_type_name(enum fleet_type type)
{
    return type == FLEET_TEXT ? "VARCHAR" : "BIGINT";
}
