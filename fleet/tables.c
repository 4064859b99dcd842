#include "fleet/tables.h"

#include <string.h>

#include "common/util.h"

/* clang-format off */
#define INTEGER(name) {#name, FLEET_INTEGER, NULL}
#define TEXT(name) {#name, FLEET_TEXT, NULL}
#define COLUMNS(...) (const struct fleet_column[]){__VA_ARGS__, {0}}

#define PROCESS \
    INTEGER(process_id), {"process_key", FLEET_TEXT, "process_key(p.host, p.uid, p.token, p.container)"}, \
    {"pid", FLEET_INTEGER, "p.pid"}, {"uid", FLEET_INTEGER, "p.uid"}, \
    {"job", FLEET_TEXT, "p.job"}, {"rank", FLEET_INTEGER, "p.rank"}, \
    {"command", FLEET_TEXT, "p.command"}, {"container", FLEET_TEXT, "p.container"}
#define GPU INTEGER(gpu), {"gpu_uuid", FLEET_TEXT, "g.uuid"}, {"gpu_name", FLEET_TEXT, "g.name"}
#define SPAN INTEGER(start_ns), INTEGER(end_ns), INTEGER(duration_ns)
#define WORK \
    PROCESS, GPU, INTEGER(context), INTEGER(stream), SPAN, INTEGER(correlation_id), \
    INTEGER(graph_id), INTEGER(graph_node_id), INTEGER(launch_ns), INTEGER(thread_id)
#define NAMES TEXT(name), TEXT(short_name), TEXT(mangled_name)

/*
 * Whether the process began in an earlier database. Each has its own part of the minute and the
 * second in which that one was replaced, and this keeps the two rows apart.
 */
#define RESUMED \
    {"resumed", FLEET_INTEGER, "EXISTS (SELECT 1 FROM loss_rows WHERE process_id = p.id " \
                               "AND category = 0 AND cause = 0 AND start_ns = p.started_ns)"}

#define SAME(column) "n." #column " IS NOT DISTINCT FROM o." #column
#define AND(column) " AND " SAME(column)
#define BY_TIME(column) .dating = DATED_BY_TIME, .time_column = #column
#define DETAIL(version, column) \
    BY_TIME(start_ns), .detail = true, \
    .upkeep = {version, SAME(process_key) AND(start_ns) AND(column)}

const struct fleet_table fleet_tables[] = {
    {"gpus",
     COLUMNS(GPU, TEXT(uuid), TEXT(parent_uuid), TEXT(name), TEXT(compute_capability),
             INTEGER(memory_bytes)),
     .dating = DATED_NEVER,
     .upkeep = {"printf('%d %s %s %s %d', v.gpu, v.parent_uuid, v.name, v.compute_capability, "
                "v.memory_bytes)", SAME(uuid)}},
    {"processes",
     COLUMNS(PROCESS, INTEGER(started_ns), INTEGER(ended_ns), TEXT(state), INTEGER(cupti_version),
             TEXT(agent_version)),
     .dating = DATED_BY_PROCESS,
     .upkeep = {"printf('%s %d %d %d', v.state, v.ended_ns, v.pid, v.cupti_version)",
                SAME(process_key), "o.state = 'exited' AND n.state != 'exited'"}},
    {"level_changes",
     COLUMNS(PROCESS, INTEGER(time_ns), TEXT(level)),
     .dating = DATED_BY_PROCESS,
     .upkeep = {"v.time_ns", SAME(process_key) AND(time_ns)}},
    /* A loss grows, and swallows its neighbours. A cut is undone when its process reconnects. */
    {"losses",
     COLUMNS(PROCESS, TEXT(cause), TEXT(category), INTEGER(records), INTEGER(start_ns),
             INTEGER(end_ns)),
     .dating = DATED_BY_PROCESS,
     .upkeep = {"printf('%s %s %d %d %d', v.cause, v.category, v.records, v.start_ns, v.end_ns)",
                SAME(process_key) AND(cause) AND(category)
                " AND n.start_ns <= o.start_ns AND n.end_ns >= o.end_ns",
                .lapses = "o.cause = 'cut'"}},
    {"recent_launches",
     COLUMNS(PROCESS, INTEGER(thread_id), INTEGER(stream), TEXT(name), INTEGER(correlation_id),
             INTEGER(launch_ns)),
     .dating = DATED_BY_PROCESS,
     .upkeep = {"v.correlation_id", SAME(process_key), .lapses = "true"}},
    {"kernel_stats",
     COLUMNS(INTEGER(minute_ns), PROCESS, GPU, NAMES, INTEGER(calls), INTEGER(total_ns),
             INTEGER(min_ns), INTEGER(max_ns), RESUMED),
     BY_TIME(minute_ns),
     .upkeep = {"v.calls + v.total_ns",
                SAME(process_key) AND(minute_ns) AND(gpu_uuid) AND(mangled_name) AND(resumed),
                "n.calls < o.calls"}},
    {"gpu_usage",
     COLUMNS(INTEGER(second_ns), PROCESS, GPU, INTEGER(busy_ns), INTEGER(kernels),
             INTEGER(h2d_bytes), INTEGER(d2h_bytes), INTEGER(d2d_bytes), INTEGER(p2p_bytes),
             INTEGER(h2h_bytes), RESUMED),
     BY_TIME(second_ns),
     .upkeep = {"v.busy_ns + v.kernels + v.h2d_bytes + v.d2h_bytes + v.d2d_bytes + v.p2p_bytes + "
                "v.h2h_bytes",
                SAME(process_key) AND(second_ns) AND(gpu_uuid) AND(resumed),
                "n.busy_ns < o.busy_ns OR n.kernels < o.kernels"}},
    {"gpu_samples",
     COLUMNS(INTEGER(time_ns), GPU, INTEGER(gpu_percent), INTEGER(memory_percent), INTEGER(sm_mhz),
             INTEGER(memory_mhz), INTEGER(power_mw), INTEGER(temperature_c),
             INTEGER(memory_used_bytes), TEXT(throttle_reasons), INTEGER(throttle_bits)),
     BY_TIME(time_ns),
     .upkeep = {NULL, SAME(time_ns) AND(gpu_uuid)}},
    {"kernels",
     COLUMNS(WORK, NAMES, INTEGER(grid_x), INTEGER(grid_y), INTEGER(grid_z), INTEGER(block_x),
             INTEGER(block_y), INTEGER(block_z), INTEGER(registers), INTEGER(static_shared_bytes),
             INTEGER(dynamic_shared_bytes)),
     DETAIL(NULL, correlation_id)},
    {"memcpys",
     COLUMNS(WORK, TEXT(kind), INTEGER(bytes), TEXT(src_memory), TEXT(dst_memory),
             INTEGER(src_gpu), INTEGER(dst_gpu)),
     DETAIL(NULL, correlation_id)},
    {"memsets",
     COLUMNS(WORK, INTEGER(bytes), INTEGER(value), TEXT(memory)),
     DETAIL(NULL, correlation_id)},
    {"graph_launches", COLUMNS(WORK), DETAIL(NULL, correlation_id)},
    {"um_faults",
     COLUMNS(PROCESS, GPU, TEXT(side), SPAN, INTEGER(address), TEXT(access), INTEGER(fault_groups),
             TEXT(site)),
     DETAIL(NULL, address)},
    {"um_migrations",
     COLUMNS(PROCESS, TEXT(kind), INTEGER(src_gpu), INTEGER(dst_gpu), SPAN, INTEGER(address),
             INTEGER(bytes), TEXT(cause)),
     DETAIL(NULL, address)},
    {"um_events",
     COLUMNS(PROCESS, GPU, TEXT(kind), INTEGER(peer_gpu), SPAN, INTEGER(address), INTEGER(bytes),
             TEXT(cause)),
     DETAIL(NULL, address)},
    {"allocations",
     COLUMNS(PROCESS, GPU, INTEGER(address), INTEGER(bytes), TEXT(memory), INTEGER(start_ns),
             INTEGER(end_ns), TEXT(site)),
     DETAIL("v.end_ns", address)},
    {"api_calls",
     COLUMNS(PROCESS, INTEGER(thread_id), SPAN, TEXT(api), TEXT(name), TEXT(versioned_name),
             INTEGER(correlation_id), INTEGER(result)),
     DETAIL(NULL, correlation_id)},
    {"nvtx_ranges",
     COLUMNS(PROCESS, INTEGER(thread_id), SPAN, TEXT(name), TEXT(domain), TEXT(kind)),
     DETAIL("v.end_ns", thread_id)},
    {"shipments",
     COLUMNS(INTEGER(until_ns)),
     .dating = DATED_NEVER, .from = "(SELECT :until AS until_ns)",
     .upkeep = {"v.until_ns", "true", "n.until_ns < o.until_ns"}},
};
/* clang-format on */

const size_t fleet_table_count = ARRAY_SIZE(fleet_tables);

const char *fleet_type_name(enum fleet_type type)
{
    return type == FLEET_TEXT ? "VARCHAR" : "BIGINT";
}

const struct fleet_table *fleet_table_find(const char *name)
{
    for (size_t i = 0; i < fleet_table_count; i++)
        if (strcasecmp(name, fleet_tables[i].name) == 0)
            return &fleet_tables[i];
    return NULL;
}
