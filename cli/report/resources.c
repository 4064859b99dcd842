#include "cli/report/report.h"

const struct report resource_reports[] = {
    {0},
};
