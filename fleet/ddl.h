/*
 * The statements that make a fleet's folder into tables of Trino's Hive connector, in the session's
 * catalog and schema. They can be run again, and must be for Trino to see new dates and hosts.
 */
#pragma once

#include <stdio.h>

/* `folder` is an absolute path or a URI. Returns 0 or -errno. */
int ddl_write_trino(FILE *out, const char *folder);
