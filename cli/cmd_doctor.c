#include <stdarg.h>

#include "cli/command.h"
#include "cli/doctor/checks.h"
#include "cli/parts.h"
#include "cli/text.h"

static const struct {
    const char *name;
    struct finding (*run)(const struct patient *patient);
} checks[] = {
    {"driver", check_driver},          {"agent", check_agent},       {"cupti", check_cupti},
    {"unified", check_unified_memory}, {"nvml", check_nvml},         {"injection", check_injection},
    {"socket", check_socket},          {"database", check_database}, {"disk", check_disk},
};

struct finding finding_of(enum health health, const char *remedy, const char *format, ...)
{
    struct finding finding = {.health = health, .remedy = remedy};
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(finding.detail.message, sizeof(finding.detail.message), format, arguments);
    va_end(arguments);
    return finding;
}

static void print_finding(const char *name, const struct finding *finding)
{
    static const char *const words[] = {
        [HEALTH_OK] = "ok", [HEALTH_WARN] = "warn", [HEALTH_FAIL] = "FAIL", [HEALTH_UNTRIED] = "-"};
    int indent = printf("%-4s  %-9s  ", words[finding->health], name);

    text_show(stdout, text_of(finding->detail.message), WIDTH_UNLIMITED);
    putchar('\n');
    if (finding->remedy)
        printf("%*sremedy: %s\n", indent, "", finding->remedy);
}

static int doctor_main(const struct options *options)
{
    struct patient patient = {.options = options};
    struct problem problem;
    char agent[PATH_MAX];
    int status = EXIT_SUCCESS;

    if (part_find(PART_AGENT, agent, &patient.agent_fault) == 0)
        patient.agent = agent;
    if (trial_run(patient.agent, &patient.trial, &problem) < 0)
        return fail(&problem);

    for (size_t i = 0; i < ARRAY_SIZE(checks); i++) {
        struct finding finding = checks[i].run(&patient);

        print_finding(checks[i].name, &finding);
        if (finding.health == HEALTH_FAIL)
            status = EXIT_FAILURE;
    }
    return status;
}

const struct command command_doctor = {
    .name = "doctor",
    .summary = "Check that jobs on this node can be traced, and say how to mend what is wrong",
    .options = OPTION_SOCKET | OPTION_DB,
    .main = doctor_main,
};
