/* `warpline ship`: the chosen tables of each host in a database. ship_table.h says how. */
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "cli/moment.h"
#include "cli/reader.h"
#include "fleet/commands.h"
#include "fleet/ship_table.h"

#define SEPARATORS ", "

/* A set of tables has a bit for each place in fleet_tables. */
static uint64_t tables_where(bool detail)
{
    uint64_t tables = 0;

    for (size_t i = 0; i < fleet_table_count; i++)
        tables |= (uint64_t)(fleet_tables[i].detail == detail) << i;
    return tables;
}

/* A view's name, or its category, which lacks the plural's ending. */
static uint64_t tables_named(const char *word, size_t length)
{
    if (length == strlen("all") && strncasecmp(word, "all", length) == 0)
        return tables_where(true);
    for (size_t i = 0; i < fleet_table_count; i++) {
        const char *name = fleet_tables[i].name;

        if (strncasecmp(word, name, length) == 0 &&
            (!name[length] || strcmp(name + length, "s") == 0 || strcmp(name + length, "es") == 0))
            return UINT64_C(1) << i;
    }
    return 0;
}

static void refuse_detail(const char *word, size_t length)
{
    sqlite3_str *names = sqlite3_str_new(NULL);

    for (size_t i = 0; i < fleet_table_count; i++)
        if (fleet_tables[i].detail)
            sqlite3_str_appendf(names, ", %s", fleet_tables[i].name);
    say("--detail takes all%s, not '%.*s'", sqlite3_str_value(names) ?: "", (int)length, word);
    sqlite3_free(sqlite3_str_finish(names));
}

/* None, once it has said why, if the list names something else. */
static uint64_t choose_tables(const char *list)
{
    uint64_t tables = tables_where(false);

    while (*(list += strspn(list, SEPARATORS))) {
        size_t length = strcspn(list, SEPARATORS);
        uint64_t named = tables_named(list, length);

        if (!named) {
            refuse_detail(list, length);
            return 0;
        }
        tables |= named;
        list += length;
    }
    return tables;
}

static int ship_host(struct shipment *shipment, const char *root, uint64_t tables,
                     struct problem *problem)
{
    int error = target_open(&shipment->target, root, shipment->source.host, problem);

    if (error < 0)
        return error;
    for (size_t i = 0; error == 0 && i < fleet_table_count; i++) {
        bool vouches_for_the_rest = i == fleet_table_count - 1;

        if ((tables >> i & 1) && !(vouches_for_the_rest && shipment->files_stuck))
            error = shipment_add_table(shipment, &fleet_tables[i], problem);
    }
    target_close(&shipment->target);
    return error;
}

/* A database has several hosts if it was merged, or if its node was renamed. */
static int ship_hosts(struct shipment *shipment, const char *root, uint64_t tables,
                      struct problem *problem)
{
    const char *sql = "SELECT host FROM processes UNION SELECT host FROM gpus";
    char **hosts;
    int count, error = 0;

    if (sqlite3_get_table(shipment->source.db, sql, &hosts, &count, NULL, NULL) != SQLITE_OK)
        return scan_explain(shipment->source.db, problem);
    for (int i = 1; error == 0 && i <= count; i++) {
        shipment->source.host = hosts[i];
        error = ship_host(shipment, root, tables, problem);
    }
    sqlite3_free_table(hosts);
    return error;
}

static int ship(struct shipment *shipment, const struct options *options, uint64_t tables,
                struct problem *problem)
{
    int error = reader_open(options, &shipment->source.db, problem);

    if (error == 0)
        error = scan_prepare_database(shipment->source.db, problem);
    if (error == 0)
        error = target_create_root(options->folder, problem);
    /* What DuckDB spills is for this user alone. */
    umask(S_IRWXG | S_IRWXO);
    signal(SIGXFSZ, SIG_IGN);
    if (error == 0)
        error = ship_hosts(shipment, options->folder, tables, problem);
    parquet_close(&shipment->parquet);
    sqlite3_close(shipment->source.db);
    return error;
}

static void print_outcome(const struct shipment *shipment)
{
    char until[NUMBER_TEXT_SIZE];

    moment_format(until, shipment->source.until_ns);
    printf("Shipped up to %s: %" PRId64 " row%s in %" PRId64 " new or changed file%s.%s\n", until,
           shipment->rows, shipment->rows == 1 ? "" : "s", shipment->files,
           shipment->files == 1 ? "" : "s",
           shipment->given_until_ns ? "" : " '--until now' adds the open window.");
}

static int ship_main(const struct options *options)
{
    struct shipment shipment = {.now_ns = wall_ns(), .given_until_ns = options->until_ns};
    struct problem problem;

    if (!options->folder) {
        say("--to DIR is missing; see 'warpline help ship'");
        return EXIT_USAGE;
    }

    uint64_t tables = choose_tables(options->detail ?: "");
    if (!tables)
        return EXIT_USAGE;
    shipment.source.until_ns =
        MIN(options->until_ns ?: shipment_end_ns(&shipment, false), shipment.now_ns);
    if (ship(&shipment, options, tables, &problem) < 0)
        return fail(&problem);
    if (shipment.files_stuck)
        return EXIT_FAILURE;
    print_outcome(&shipment);
    return EXIT_SUCCESS;
}

const struct command command_ship = {
    .name = "ship",
    .summary = SHIP_SUMMARY,
    .options = OPTION_DB | OPTION_TO | OPTION_DETAIL | OPTION_UNTIL,
    .main = ship_main,
};
