#include "cli/report/report.h"

const struct report diff_reports[] = {
    {0},
};
