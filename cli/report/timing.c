/* The reports on where time goes. */
#include "cli/report/report.h"

const struct report timing_reports[] = {
    {"api", "Host time by CUDA call",
     .tables = {{.query = "api", .empty = "no CUDA call was recorded", .needs_calls = true}}},
    {0},
};
