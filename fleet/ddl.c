#include "fleet/ddl.h"

#include <errno.h>
#include <limits.h>
#include <sqlite3.h>
#include <string.h>
#include <unistd.h>

#include "fleet/tables.h"

static void write_table(sqlite3_str *sql, const struct fleet_table *table, const char *folder)
{
    sqlite3_str_appendf(sql, "\nCREATE TABLE IF NOT EXISTS %s (\n", table->name);
    for (const struct fleet_column *column = table->columns; column->name; column++)
        sqlite3_str_appendf(sql, "    \"%w\" %s,\n", column->name, fleet_type_name(column->type));
    sqlite3_str_appendf(sql,
                        "    \"date\" DATE,\n"
                        "    \"host\" VARCHAR\n"
                        ") WITH (\n"
                        "    format = 'PARQUET',\n"
                        "    partitioned_by = ARRAY['date', 'host'],\n"
                        "    external_location = '%s%q%s%s'\n"
                        ");\n",
                        folder[0] == '/' ? "file://" : "", folder,
                        folder[strlen(folder) - 1] == '/' ? "" : "/", table->name);
    sqlite3_str_appendf(sql, "CALL system.sync_partition_metadata(current_schema, '%q', 'FULL');\n",
                        table->name);
}

/* Trino refuses a table whose folder is not there. Behind a URI that cannot be seen from here. */
static bool is_absent(const struct fleet_table *table, const char *folder)
{
    char path[PATH_MAX];

    snprintf(path, sizeof(path), "%s/%s", folder, table->name);
    return folder[0] == '/' && access(path, F_OK) < 0 && errno == ENOENT;
}

int ddl_write_trino(FILE *out, const char *folder)
{
    sqlite3_str *sql = sqlite3_str_new(NULL);

    sqlite3_str_appendall(sql,
                          "-- Run this in a schema of a Hive catalog. Print and run it again to "
                          "take in new tables, dates and hosts.\n");
    for (size_t i = 0; i < fleet_table_count; i++)
        if (is_absent(&fleet_tables[i], folder))
            sqlite3_str_appendf(sql, "-- No node has shipped %s.\n", fleet_tables[i].name);
    for (size_t i = 0; i < fleet_table_count; i++)
        if (!is_absent(&fleet_tables[i], folder))
            write_table(sql, &fleet_tables[i], folder);

    char *text = sqlite3_str_finish(sql);
    int error = !text ? -ENOMEM : fputs(text, out) == EOF ? -errno : 0;

    sqlite3_free(text);
    return error;
}
