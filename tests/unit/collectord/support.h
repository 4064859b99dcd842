/* cmocka with the headers that it needs first, and a scratch folder for each test. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <sqlite3.h>

/* Runs a test with an empty folder as its working directory. */
#define TEST_IN_FOLDER(test) cmocka_unit_test_setup_teardown(test, enter_folder, leave_folder)

int enter_folder(void **state);
int leave_folder(void **state);

/* How many files the working directory holds. */
size_t count_files(void);

void execute(sqlite3 *db, const char *script);

/* The first value of a query's first row. */
int64_t query_integer(sqlite3 *db, const char *query);
