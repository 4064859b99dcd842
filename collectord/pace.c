#include "collectord/pace.h"

#include <sys/param.h>

#include "collectord/message.h"

#define ON_TIME_NS (100 * NS_PER_MS)

bool pace_is_too_fast(struct pace *pace, int64_t sealed_ns, int64_t now_ns, int64_t records,
                      bool patient)
{
    if (!times_are_valid(sealed_ns, 0) || sealed_ns == pace->sealed_ns)
        return false;

    int64_t age_ns = now_ns - sealed_ns;
    bool starts_over = pace->sealed_ns == 0 || sealed_ns < pace->sealed_ns;
    pace->sealed_ns = sealed_ns;
    pace->least_age_ns = starts_over ? age_ns : MIN(pace->least_age_ns, age_ns);

    int64_t delay_ns = age_ns - pace->least_age_ns;
    if (delay_ns < ON_TIME_NS) {
        pace->on_time_ns = sealed_ns;
        pace->records = 0;
        return false;
    }
    pace->records += records;

    double rate = (double)pace->records / (double)(sealed_ns - pace->on_time_ns);
    if (rate * NS_PER_S < QUIET_RECORDS_PER_S)
        return false;

    /* A short burst has a high rate, and no more behind it. So enough must have come already. */
    double backlog = rate * (double)delay_ns;
    int64_t limit = patient ? SHED_BACKLOG_RECORDS_PATIENT : SHED_BACKLOG_RECORDS;
    if (backlog > (double)limit && pace->records > (patient ? limit : limit / 2))
        return true;
    return !patient && delay_ns > SHED_DELAY_NS;
}
