#!/bin/sh
# Prints NAME.sql as a C header that defines the string NAME_sql.
set -eu

printf '#pragma once\n\nstatic const char %s_sql[] = ""\n' "$(basename "$1" .sql | tr '.-' '__')"
sed -e 's/[\\"?]/\\&/g' -e 's/.*/    "&\\n"/' "$1"
printf ';\n'
