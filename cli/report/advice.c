#include "cli/report/report.h"

const struct report advice_reports[] = {
    {0},
};
