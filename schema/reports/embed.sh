#!/bin/sh
# Prints .sql files as the rows of a C array: {"NAME", "the text of NAME.sql"},
set -eu

for file; do
    printf '{"%s", ""\n' "$(basename "$file" .sql)"
    sed -e 's/[\\"?]/\\&/g' -e 's/.*/    "&\\n"/' "$file"
    printf '},\n'
done
