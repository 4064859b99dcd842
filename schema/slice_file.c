#include "schema/slice_file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "schema/database.h"
#include "schema/migrate.h"
#include "schema/slice_plan.h"

/* A file that fails is thrown away, so it needs no journal. */
static const char settings[] = "PRAGMA page_size = %d; PRAGMA journal_mode = OFF;"
                               "PRAGMA auto_vacuum = INCREMENTAL; PRAGMA application_id = %d";

/* Nobody else has the file, and some network file systems refuse locks. */
#define VFS_WITHOUT_LOCKS "unix-none"

/* A statement keeps its place in the tree from row to row. SQLite 3.31 takes 999 values in one. */
#define INSERT_MAX_ROWS (999 / SLICE_MAX_COLUMNS)

struct inserts {
    sqlite3_stmt *one, *many;
};

struct slice_file {
    sqlite3 *db;
    struct inserts inserts[]; /* for each step of the plan, made when needed */
};

sqlite3 *slice_file_db(struct slice_file *file)
{
    return file->db;
}

int slice_file_fail(const struct slice_file *file, struct problem *problem)
{
    int cause = sqlite3_system_errno(file->db);
    bool from_system = cause != 0 && sqlite3_errcode(file->db) == SQLITE_IOERR;

    return problem_set(problem, -EIO, "cannot write the new database: %s",
                       from_system ? strerror(cause) : sqlite3_errmsg(file->db));
}

int slice_file_execute(struct slice_file *file, const char *script, struct problem *problem)
{
    return sqlite3_exec(file->db, script, NULL, NULL, NULL) ? slice_file_fail(file, problem) : 0;
}

static int set_up(struct slice_file *file, const char *path, struct problem *problem)
{
    char script[2 * sizeof(settings)];
    struct problem cause;

    sqlite3_snprintf(sizeof(script), script, settings, (int)DATABASE_PAGE_SIZE,
                     DATABASE_APPLICATION_ID);
    if (sqlite3_open_v2(path, &file->db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX,
                        VFS_WITHOUT_LOCKS) ||
        sqlite3_exec(file->db, script, NULL, NULL, NULL))
        return slice_file_fail(file, problem);
    if (schema_migrate(file->db, &warpline_schema, &cause) < 0)
        return problem_set(problem, -EIO, "cannot write the new database: %s", cause.message);
    return slice_file_execute(file, "BEGIN", problem);
}

int slice_file_open(const char *path, struct slice_file **result, struct problem *problem)
{
    struct slice_file *file = calloc(1, sizeof(*file) + slice_plan_size * sizeof(struct inserts));
    int error = file ? set_up(file, path, problem) : problem_set(problem, -ENOMEM, "out of memory");

    if (error < 0)
        slice_file_close(file);
    else
        *result = file;
    return error;
}

void slice_file_close(struct slice_file *file)
{
    if (!file)
        return;
    for (size_t i = 0; i < slice_plan_size; i++) {
        sqlite3_finalize(file->inserts[i].one);
        sqlite3_finalize(file->inserts[i].many);
    }
    sqlite3_close(file->db);
    free(file);
}

/* A row that is looked up may come more than once, and in a merge any row may. */
static int prepare_insert(sqlite3 *db, const struct slice_step *step, int rows,
                          sqlite3_stmt **insert)
{
    static const char compose[] =
        "SELECT printf('INSERT INTO %s VALUES %s %s', ifnull(v.name, ?1), "
        "substr(replace(hex(zeroblob(?3)), '00', ',(' || group_concat('?') || ')'), 2), "
        "CASE WHEN v.name NOTNULL THEN '' WHEN NOT ?2 THEN 'ON CONFLICT DO NOTHING' "
        "ELSE 'ON CONFLICT (' || max(CASE WHEN pk THEN c.name END) || ') DO NOTHING' END) "
        "FROM pragma_table_info(?1) c LEFT JOIN sqlite_temp_master v ON v.name = 'incoming_' || ?1";
    sqlite3_stmt *query = NULL;

    if (sqlite3_prepare_v2(db, compose, -1, &query, NULL) == SQLITE_OK) {
        sqlite3_bind_text(query, 1, step->table, -1, SQLITE_STATIC);
        sqlite3_bind_int(query, 2, step->action == SLICE_LOOKUP);
        sqlite3_bind_int(query, 3, rows);
        if (sqlite3_step(query) == SQLITE_ROW && sqlite3_column_text(query, 0))
            sqlite3_prepare_v2(db, (const char *)sqlite3_column_text(query, 0), -1, insert, NULL);
    }
    sqlite3_finalize(query);
    return *insert ? 0 : -EIO;
}

/* Takes the first value off a piece. Returns whether it was well formed. */
static bool bind_next(sqlite3_stmt *insert, int place, struct slice_piece *rest)
{
    int type = *rest->types++;
    int64_t number = *rest->numbers++;
    const char *bytes = rest->size ? (const char *)rest->bytes : "";
    double real;

    rest->values--;
    if (type == SQLITE_NULL)
        return sqlite3_bind_null(insert, place) == SQLITE_OK;
    if (type == SQLITE_INTEGER)
        return sqlite3_bind_int64(insert, place, number) == SQLITE_OK;
    if (type == SQLITE_FLOAT) {
        memcpy(&real, &number, sizeof(real));
        return sqlite3_bind_double(insert, place, real) == SQLITE_OK;
    }
    if ((uint64_t)number > rest->size)
        return false;
    rest->bytes = (const uint8_t *)bytes + number;
    rest->size -= number;
    if (type == SQLITE_TEXT)
        return sqlite3_bind_text(insert, place, bytes, number, SQLITE_STATIC) == SQLITE_OK;
    return type == SQLITE_BLOB &&
           sqlite3_bind_blob(insert, place, bytes, number, SQLITE_STATIC) == SQLITE_OK;
}

static int insert_rows(struct slice_file *file, const struct inserts *inserts,
                       struct slice_piece rest, struct problem *problem)
{
    size_t many = sqlite3_bind_parameter_count(inserts->many);

    while (rest.values > 0) {
        sqlite3_stmt *insert = rest.values >= many ? inserts->many : inserts->one;
        int places = sqlite3_bind_parameter_count(insert);

        for (int place = 1; place <= places; place++) {
            if (rest.values == 0 || !bind_next(insert, place, &rest))
                return problem_set(problem, -EPROTO, "a row of %s is malformed", rest.table);
        }
        sqlite3_step(insert);
        if (sqlite3_reset(insert) != SQLITE_OK)
            return slice_file_fail(file, problem);
    }
    return 0;
}

int slice_file_add(void *context, const struct slice_piece *piece, struct problem *problem)
{
    struct slice_file *file = context;
    const struct slice_step *step = slice_plan_find(piece->table);

    if (piece->values == 0)
        return 0;
    if (!step)
        return problem_set(problem, -EPROTO, "there is no table '%s'", piece->table);

    struct inserts *inserts = &file->inserts[step - slice_plan];
    if (!inserts->many && (prepare_insert(file->db, step, 1, &inserts->one) < 0 ||
                           prepare_insert(file->db, step, INSERT_MAX_ROWS, &inserts->many) < 0))
        return slice_file_fail(file, problem);
    return insert_rows(file, inserts, *piece, problem);
}
