/*
 * The baseline for ingest, which stores a node's records the plain way: wide DATABASE WORKLOAD
 *
 * It has a wide row for each record, two tables indexed by time, and one prepared INSERT a row.
 * Its settings and the size of its transactions are collectord's. It is spared the socket,
 * decoding, names and rollups.
 *
 * For each count on standard input it commits at least that many more kernels. It prints how many
 * they were, and the nanoseconds of CPU that SQLite took.
 */
#include <err.h>
#include <inttypes.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/bench/node.h"

#define TRANSACTION_KERNELS 400000
#define FIRST_THREAD 100000

static const char schema[] =
    "PRAGMA page_size = 16384; PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL;"
    "PRAGMA synchronous = NORMAL; PRAGMA secure_delete = OFF; PRAGMA cache_size = -32768;"
    "CREATE TABLE kernels (process_id, gpu, context, stream, start_ns, end_ns, correlation_id,"
    "  graph_id, graph_node, launch_ns, thread_id, name, grid_x, grid_y, grid_z,"
    "  block_x, block_y, block_z, registers, static_shared_bytes, dynamic_shared_bytes);"
    "CREATE TABLE api_calls (process_id, thread_id, start_ns, end_ns, api, name, correlation_id,"
    "  result);"
    "CREATE INDEX kernels_by_start ON kernels (start_ns);"
    "CREATE INDEX api_calls_by_start ON api_calls (start_ns)";

struct wide {
    sqlite3 *db;
    sqlite3_stmt *add_kernel, *add_call;
    struct node node;
    struct kernel_columns batch;
};

static void check(const struct wide *wide, int status)
{
    if (status != SQLITE_OK && status != SQLITE_DONE)
        errx(EXIT_FAILURE, "%s", sqlite3_errmsg(wide->db));
}

static void execute(const struct wide *wide, const char *script)
{
    check(wide, sqlite3_exec(wide->db, script, NULL, NULL, NULL));
}

static void open_database(struct wide *wide, const char *path)
{
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;

    check(wide, sqlite3_open_v2(path, &wide->db, flags, NULL));
    execute(wide, schema);
    check(wide,
          sqlite3_prepare_v2(
              wide->db, "INSERT INTO kernels VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)",
              -1, &wide->add_kernel, NULL));
    check(wide, sqlite3_prepare_v2(wide->db, "INSERT INTO api_calls VALUES (?,?,?,?,?,?,?,?)", -1,
                                   &wide->add_call, NULL));
}

static void insert(const struct wide *wide, sqlite3_stmt *statement, const uint64_t *row)
{
    for (int i = 0, count = sqlite3_bind_parameter_count(statement); i < count; i++)
        sqlite3_bind_int64(statement, i + 1, (int64_t)row[i]);
    check(wide, sqlite3_step(statement));
    sqlite3_reset(statement);
}

static void insert_kernel(const struct wide *wide, size_t job, size_t i)
{
    const struct kernel_columns *batch = &wide->batch;
    const struct node_shapes *shapes = &wide->node.shapes;
    bool graph = wide->node.workload->graph;
    uint64_t shape = batch->shape[i];

    /* clang-format off */
    insert(wide, wide->add_kernel, (const uint64_t[]){
        job, job, 1, batch->stream[i], batch->start_ns[i],
        batch->start_ns[i] + batch->duration_ns[i], batch->correlation_id[i],
        graph, graph ? batch->graph_node[i] : 0, batch->call_ns[i], FIRST_THREAD + job,
        shapes->name[shape], shapes->grid_x[shape], shapes->grid_y[shape], 1,
        shapes->block_x[shape], 1, 1, shapes->registers[shape], 0, shapes->shared_bytes[shape]});
    if (!graph)
        insert(wide, wide->add_call, (const uint64_t[]){
            job, FIRST_THREAD + job, batch->call_ns[i],
            batch->call_ns[i] + batch->call_duration_ns[i], 0, 1, batch->correlation_id[i], 0});
    /* clang-format on */
}

static void play_round(struct wide *wide, size_t wanted)
{
    size_t kernels = 0;
    size_t committed = 0;
    int64_t cpu_ns = 0;

    while (kernels < wanted) {
        size_t job = node_run(&wide->node, &wide->batch);
        int64_t began_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);

        if (kernels == committed)
            execute(wide, "BEGIN");
        for (size_t i = 0; i < wide->batch.rows; i++)
            insert_kernel(wide, job, i);
        kernels += wide->batch.rows;
        if (kernels >= wanted || kernels - committed >= TRANSACTION_KERNELS) {
            execute(wide, "COMMIT");
            committed = kernels;
        }
        cpu_ns += clock_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns;
    }
    printf("%zu %" PRId64 "\n", kernels, cpu_ns);
}

int main(int argc, char **argv)
{
    static struct wide wide;

    if (argc != 3)
        errx(2, "usage: wide DATABASE WORKLOAD");
    node_init(&wide.node, argv[2]);
    open_database(&wide, argv[1]);
    for (size_t wanted; (wanted = read_order()) > 0;)
        play_round(&wide, wanted);
    sqlite3_finalize(wide.add_kernel);
    sqlite3_finalize(wide.add_call);
    check(&wide, sqlite3_close(wide.db));
    return EXIT_SUCCESS;
}
