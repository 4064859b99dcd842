/* The checks of `warpline doctor`. Each looks at one thing, and gives a remedy for what is wrong.
 */
#pragma once

#include "cli/doctor/trial.h"
#include "cli/options.h"

enum health {
    HEALTH_OK,
    HEALTH_WARN, /* tracing works, with something missing */
    HEALTH_FAIL,
    HEALTH_UNTRIED, /* it depends on something that failed */
};

struct finding {
    enum health health;
    struct problem detail;
    const char *remedy; /* NULL if there is nothing to do */
};

struct patient {
    const struct options *options;
    const char *agent; /* NULL if it was not found */
    struct problem agent_fault;
    struct trial trial;
};

struct finding finding_of(enum health health, const char *remedy, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* gpu_checks.c */
struct finding check_driver(const struct patient *patient);
struct finding check_cupti(const struct patient *patient);
struct finding check_unified_memory(const struct patient *patient);
struct finding check_nvml(const struct patient *patient);

/* node_checks.c */
struct finding check_agent(const struct patient *patient);
struct finding check_injection(const struct patient *patient);
struct finding check_socket(const struct patient *patient);
struct finding check_database(const struct patient *patient);
struct finding check_disk(const struct patient *patient);
