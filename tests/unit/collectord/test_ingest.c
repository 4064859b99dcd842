#include <string.h>

#include "collectord/message.h"
#include "collectord/stage.h"
#include "common/hash.h"
#include "tests/unit/collectord/support.h"

static struct problem problem;

static void staged_rows_go_in_by_time(UNUSED void **state)
{
    static const int64_t counts[] = {0, 1, 2, 3, 1024, 5001, 7};
    sqlite3 *db;

    assert_int_equal(sqlite3_open(":memory:", &db), SQLITE_OK);
    execute(db, "CREATE TABLE t (start_ns NOT NULL, signed NOT NULL, optional)");

    struct sql *sql = sql_new(db);
    struct stage *stage = stage_new(sql, "t");
    for (size_t round = 0; round < ARRAY_SIZE(counts); round++) {
        int64_t count = counts[round];

        for (int64_t i = 0; i < count; i++) {
            const int64_t row[] = {hash_mix(round, i) % 1000, -i, i % 2 ? 0 : STAGE_NULL};

            memcpy(stage_push(stage), row, sizeof(row));
        }
        stage_flush(stage, NULL);
        assert_int_equal(sql_commit(sql, &problem), 0);
        assert_int_equal(query_integer(db, "SELECT count(DISTINCT signed) FROM t"), count);
        assert_int_equal(query_integer(db, "SELECT count(optional) FROM t"), count / 2);
        assert_int_equal(query_integer(db, "SELECT count(*) FROM t a JOIN t b ON "
                                           "b.rowid = a.rowid + 1 AND b.start_ns < a.start_ns"),
                         0);
        execute(db, "DELETE FROM t");
    }
    sql_free(sql);
}

static void unpacking_stops_at_the_arenas_limit(UNUSED void **state)
{
    /* Batch.produced with 100 one-byte values, which unpack to 800 bytes. */
    const uint8_t bytes[103] = {0xca, 0x01, 100};
    struct arena arena = {.limit = sizeof(Wl__Batch) + 1000};
    const Wl__Batch *batch =
        message_unpack(&wl__batch__descriptor, bytes, sizeof(bytes), &arena, &problem);

    assert_non_null(batch);
    assert_int_equal(batch->n_produced, 100);
    arena_clear(&arena);
    arena.limit -= 500;
    assert_null(message_unpack(&wl__batch__descriptor, bytes, sizeof(bytes), &arena, &problem));
    assert_non_null(strstr(problem.message, "unpacks to more than"));
    arena_clear(&arena);
}

/* NOLINTNEXTLINE(misc-no-recursion): tables nest two deep */
static void assert_is_table(const ProtobufCMessageDescriptor *table)
{
    if (table->fields[0].type == PROTOBUF_C_TYPE_MESSAGE)
        assert_is_table(table->fields[0].descriptor);
    else
        assert_string_equal(table->fields[0].name, "rows");
    for (size_t i = 1; i < table->n_fields; i++) {
        const ProtobufCFieldDescriptor *column = &table->fields[i];

        assert_int_equal(column->label, PROTOBUF_C_LABEL_REPEATED);
        assert_true(column->type == PROTOBUF_C_TYPE_UINT64 ||
                    column->type == PROTOBUF_C_TYPE_SINT64);
    }
}

static void every_table_has_the_form_that_the_checks_assume(UNUSED void **state)
{
    for (size_t i = 0; i < wl__batch__descriptor.n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &wl__batch__descriptor.fields[i];

        if (field->type == PROTOBUF_C_TYPE_MESSAGE && field->label != PROTOBUF_C_LABEL_REPEATED)
            assert_is_table(field->descriptor);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(staged_rows_go_in_by_time),
        cmocka_unit_test(unpacking_stops_at_the_arenas_limit),
        cmocka_unit_test(every_table_has_the_form_that_the_checks_assume),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
