/* What the parts of schema/ that write to a slice_file share. */
#pragma once

#include "schema/slice.h"

/* It is in a transaction. A row of table T goes to the temporary view incoming_T, if there is one.
 */
sqlite3 *slice_file_db(struct slice_file *file);

int slice_file_execute(struct slice_file *file, const char *script, struct problem *problem);

/* Describes the last failure of its connection. Returns -EIO. */
int slice_file_fail(const struct slice_file *file, struct problem *problem);
