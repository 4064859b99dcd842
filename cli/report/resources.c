/* The reports on who uses the GPUs, on what moves between memories, and on what has stopped. */
#include "cli/report/report.h"
#include "cli/report/resources_print.h"

#define NO_USE "no process had work or memory on a GPU"
#define NO_FAULTS "no unified-memory fault or migration was recorded"

static int print_usage(const struct report_table *table, const struct rows *rows, FILE *out)
{
    if (strcmp(table->by, "user") == 0)
        return resources_print_users(rows, out);
    return rows_print(rows, out, FORMAT_TABLE);
}

static int print_transfers(const struct report_table *table, const struct rows *rows, FILE *out)
{
    if (strcmp(table->by, "route") == 0)
        return resources_print_matrix(rows, out);
    return rows_print(rows, out, FORMAT_TABLE);
}

const struct report resource_reports[] = {
    {"usage", "GPU time by owner, idle holders and throttling",
     .tables =
         {
             {"job", "GPU time by job", "usage_by_job", .empty = NO_USE},
             {"user", "GPU time by user", "usage_by_user", .empty = NO_USE},
             {"container", "GPU time by container", "usage_by_container", .empty = NO_USE},
             {"process", "GPU time by process", "usage_by_process", .empty = NO_USE},
             {"idle", "Holding a GPU and running nothing", "idle_holders",
              .empty = "no process has left a GPU idle for its last minute", .usual = true},
             {"throttling", "Throttled", "throttled_intervals",
              .empty = "no sample shows a GPU throttled", .usual = true},
         },
     .print_table = print_usage},
    {"transfers", "Copies between the host and the GPUs",
     .tables =
         {
             {"route", "Copies by source and destination", "transfers",
              .empty = "no copy was recorded", .rollup_query = "transfers_from_rollups"},
             {"memory", "Pageable against pinned", "transfers_by_memory",
              .empty = "no copy between host and GPU was recorded", .usual = true},
         },
     .print_table = print_transfers},
    {"unified", "Unified-memory faults and migrations",
     .tables =
         {
             {"allocation", "By allocation", "unified_by_allocation", .empty = NO_FAULTS},
             {"site", "By the code that allocated", "unified_by_site", .empty = NO_FAULTS},
             {"code", "CPU code that faults", "unified_by_code",
              .empty = "no CPU fault was recorded", .usual = true},
             {"bounce", "Pages that bounce", "unified_bounces", .empty = "no pages bounce",
              .usual = true},
         }},
    {"stalls", "Processes that have stopped making progress",
     .tables =
         {
             {"process", "Stalled processes", "stalls", .empty = "no process has stalled"},
             {"launch", "Their oldest launches not seen to finish", "stalled_launches",
              .empty = "no stalled process has a launch pending", .needs_calls = true,
              .usual = true},
         }},
    {0},
};
