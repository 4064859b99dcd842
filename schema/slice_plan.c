#include "schema/slice_plan.h"

#include <stdbool.h>
#include <string.h>

/* A tenure's reach is the latest end among those of its GPU that had started by then. */
const char slice_plan_scratch[] =
    "PRAGMA temp_store = MEMORY;"
    "CREATE TEMP TABLE chosen (process_id INTEGER PRIMARY KEY);"
    "CREATE TEMP TABLE used (process_id, gpu, PRIMARY KEY (process_id, gpu)) WITHOUT ROWID;"
    "CREATE TEMP TABLE tenures (gpu INTEGER, started_ns INTEGER, reach_ns INTEGER,"
    "  PRIMARY KEY (gpu, started_ns)) WITHOUT ROWID";

static const char choose[] =
    "INSERT INTO chosen SELECT id FROM process_rows "
    "WHERE (:uid ISNULL OR uid = :uid AND ifnull(container, '') = :container) "
    "AND (:job ISNULL OR job = :job) AND (:pid ISNULL OR pid = :pid) "
    "AND started_ns <= :until AND ifnull(ended_ns, :since) >= :since LIMIT :most";

static const char narrow_to_gpu[] =
    "DELETE FROM chosen WHERE :gpu NOTNULL AND process_id NOT IN (SELECT process_id FROM used)";

#define ON_GPU "(:gpu ISNULL OR gpu = :gpu)"

/* Where no process is singled out, idle GPUs and idle times are part of the slice. */
#define WHOLE_NODE "coalesce(:uid, :job, :pid) ISNULL"

static const char find_tenures[] =
    "INSERT OR IGNORE INTO tenures SELECT gpu, started_ns,"
    "  max(ifnull(ended_ns, :until)) OVER (PARTITION BY gpu ORDER BY started_ns) "
    "FROM used CROSS JOIN process_rows ON id = process_id WHERE NOT " WHOLE_NODE " "
    "UNION ALL SELECT gpu, 0, :until FROM gpu_rows WHERE " WHOLE_NODE " AND " ON_GPU;

/*
 * A token lets its holder write as the process, so half of it stays behind. The rest, with the id
 * under which the rows were numbered, is a text by which a merge knows the process again.
 */
static const char process_columns[] =
    "id, uid, CASE typeof(token) WHEN 'blob' THEN hex(substr(token, 1, 8)) || '-' || id "
    "ELSE token END, host, pid, command, job, rank, container, agent_version, cupti_version, "
    "state, started_ns, heard_ns, ended_ns, last_batch, used_ns, names, name_bytes";

#define CHOSEN "process_id IN chosen"
#define ON_GPU_OR_HOST "(:gpu ISNULL OR ifnull(gpu, :gpu) = :gpu)"
#define OWNER(table, column, test) "(SELECT " test " FROM " table " WHERE id = r." column ")"
#define OWN_WORK OWNER("origins", "origin", CHOSEN " AND " ON_GPU)
#define ENDS_IN_TIME "start_ns + duration_ns >= :since"
#define PERIOD_OF_SINCE(seconds) ":since - :since % (" #seconds " * 1000000000)"

#define RUN(statement)                          \
    {                                           \
        .action = SLICE_RUN, .sql = (statement) \
    }
#define SURVEY(name, first, last)                                                              \
    {                                                                                          \
        SLICE_SURVEY, name, CHOSEN " AND gpu >= 0 AND " ON_GPU, first, last, "process_id, gpu" \
    }
#define COPY(name, test)                                     \
    {                                                        \
        .action = SLICE_COPY, .table = (name), .sql = (test) \
    }
#define LOOKUP(name)                            \
    {                                           \
        .action = SLICE_LOOKUP, .table = (name) \
    }
#define REMAKE(name)                            \
    {                                           \
        .action = SLICE_REMAKE, .table = (name) \
    }

/* The longest row of a category says how long before the window its scan must start. */
#define DETAIL(name, category, test)                                                            \
    {                                                                                           \
        SLICE_COPY, name, ENDS_IN_TIME " AND " test,                                            \
            ":since - ifnull((SELECT max_duration_ns FROM coverage WHERE category = '" category \
            "'), 0)",                                                                           \
            .to = ":until"                                                                      \
    }

const struct slice_step slice_plan[] = {
    RUN(choose),
    SURVEY("origins", NULL, NULL),
    SURVEY("allocation_rows", NULL, ":until"),
    SURVEY("gpu_usage_rows", PERIOD_OF_SINCE(1), ":until"),
    RUN(narrow_to_gpu),
    RUN(find_tenures),

    /* First, so that a process that has exited is known to have all its rows. */
    {SLICE_COPY, "process_rows", "id IN chosen", .columns = process_columns},
    COPY("gpu_rows", WHOLE_NODE " AND " ON_GPU),

    DETAIL("kernel_rows", "kernel", OWN_WORK),
    DETAIL("memcpy_rows", "memcpy",
           OWNER("origins", "origin",
                 CHOSEN " AND (:gpu ISNULL OR :gpu IN (gpu, r.src_gpu, r.dst_gpu))")),
    DETAIL("memset_rows", "memset", OWN_WORK),
    DETAIL("graph_launch_rows", "graph_launch", OWN_WORK),
    DETAIL("um_fault_rows", "um_fault", CHOSEN " AND (NOT on_gpu OR " ON_GPU ")"),
    DETAIL("um_migration_rows", "um_migration",
           CHOSEN " AND (:gpu ISNULL OR :gpu IN (src_gpu, dst_gpu))"),
    DETAIL("um_event_rows", "um_event", CHOSEN " AND (:gpu ISNULL OR :gpu IN (gpu, peer_gpu))"),
    DETAIL("api_call_rows", "api_call", OWNER("callers", "caller", CHOSEN)),

    /* These may be open, so they have no longest. */
    {SLICE_COPY, "nvtx_range_rows", CHOSEN " AND ifnull(" ENDS_IN_TIME ", 1)", .to = ":until"},
    {SLICE_COPY, "allocation_rows",
     CHOSEN " AND " ON_GPU_OR_HOST " AND NOT EXISTS (SELECT 1 FROM release_rows "
            "WHERE process_id = r.process_id AND address = r.address "
            "AND time_ns >= r.start_ns AND time_ns < :since)",
     .to = ":until"},
    COPY("release_rows", CHOSEN " AND time_ns >= :since"),

    {SLICE_COPY, "kernel_stat_rows", CHOSEN " AND " ON_GPU, PERIOD_OF_SINCE(60), .to = ":until"},
    {SLICE_COPY, "gpu_usage_rows", CHOSEN " AND " ON_GPU, PERIOD_OF_SINCE(1), .to = ":until"},
    {SLICE_COPY, "gpu_sample_rows",
     "time_ns <= (SELECT reach_ns FROM tenures WHERE gpu = r.gpu AND started_ns <= r.time_ns "
     "ORDER BY started_ns DESC LIMIT 1)",
     "max(:since, (SELECT min(started_ns) FROM tenures))",
     .to = "min(:until, (SELECT max(reach_ns) FROM tenures))"},

    COPY("recent_launch_rows", CHOSEN),
    COPY("level_change_rows", CHOSEN),
    COPY("diagnostic_rows", CHOSEN),
    COPY("loss_rows", CHOSEN),
    /* Last, so that it counts every row above. */
    COPY("tally_rows", CHOSEN),

    LOOKUP("origins"),
    LOOKUP("callers"),
    LOOKUP("shapes"),
    LOOKUP("symbols"),
    LOOKUP("texts"),
    LOOKUP("gpu_rows"),

    REMAKE("words"),
    REMAKE("coverage_rows"),
    REMAKE("space_rows"),
};

const size_t slice_plan_size = ARRAY_SIZE(slice_plan);

const struct slice_step *slice_plan_find(const char *table)
{
    for (size_t i = slice_plan_size; i > 0; i--) {
        const struct slice_step *step = &slice_plan[i - 1];
        bool has_rows = step->action == SLICE_COPY || step->action == SLICE_LOOKUP;

        if (has_rows && strcmp(step->table, table) == 0)
            return step;
    }
    return NULL;
}

const struct slice_step *slice_plan_find_target(const char *column)
{
    static const struct {
        const char *column, *table;
    } references[] = {
        {"origin", "origins"},
        {"caller", "callers"},
        {"shape", "shapes"},
        {"symbol", "symbols"},
        {"name", "texts"},
        {"domain", "texts"},
        {"site", "texts"},
        {"versioned_name", "texts"},
        {"gpu", "gpu_rows"},
        {"src_gpu", "gpu_rows"},
        {"dst_gpu", "gpu_rows"},
        {"peer_gpu", "gpu_rows"},
        {"process_id", "process_rows"},
    };

    for (size_t i = 0; i < ARRAY_SIZE(references); i++) {
        if (strcmp(column, references[i].column) == 0)
            return slice_plan_find(references[i].table);
    }
    return NULL;
}
