#include "cli/export/sqlite.h"

#include "cli/export/inputs.h"

int export_sqlite(const struct options *options, const char *path, struct problem *problem)
{
    return inputs_copy(options, path, problem);
}
