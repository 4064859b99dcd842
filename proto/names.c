#include "proto/names.h"

#include <strings.h>

#include "common/util.h"

static const char *const level_names[] = {
    [WL__LEVEL__LEVEL_OFF] = "off",   [WL__LEVEL__LEVEL_STANDBY] = "standby",
    [WL__LEVEL__LEVEL_GPU] = "gpu",   [WL__LEVEL__LEVEL_CALLS] = "calls",
    [WL__LEVEL__LEVEL_FULL] = "full",
};

const char *level_name(Wl__Level level)
{
    return (size_t)level < ARRAY_SIZE(level_names) ? level_names[level] : "unknown";
}

bool level_parse(const char *name, Wl__Level *level)
{
    for (size_t i = 0; i < ARRAY_SIZE(level_names); i++) {
        if (strcasecmp(name, level_names[i]) == 0) {
            *level = (Wl__Level)i;
            return true;
        }
    }
    return false;
}
