#include "collectord/config.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "collectord/endpoint.h"
#include "common/units.h"
#include "common/unix_socket.h"
#include "schema/database.h"

#define CONNECTIONS_MAX 1000000
#define HELLO_TIMEOUT_MIN_NS NS_PER_MS

static bool is_one_of(const char *value, const char *const *words)
{
    while (*words && strcasecmp(value, *words) != 0)
        words++;
    return *words != NULL;
}

static bool means_off(const char *value)
{
    return is_one_of(value, (const char *[]){"off", "no", "false", "none", NULL});
}

static int parse_socket(struct config *config, const char *value, UNUSED struct problem *problem)
{
    config->socket_path = value;
    return 0;
}

static int parse_db(struct config *config, const char *value, UNUSED struct problem *problem)
{
    config->db_path = value;
    return 0;
}

static int parse_max_size(struct config *config, const char *value, struct problem *problem)
{
    int64_t bytes;

    if (strcasecmp(value, "auto") == 0)
        config->max_size = MAX_SIZE_AUTO;
    else if (means_off(value))
        config->max_size = MAX_SIZE_NONE;
    else if (!bytes_parse(value, &bytes))
        return problem_set(problem, -EINVAL, "'%s' is not a size such as 10G, auto or none", value);
    else if ((uint64_t)bytes < MAX_SIZE_SMALLEST)
        return problem_set(problem, -ERANGE, "'%s' is below the smallest size, %zuM", value,
                           MAX_SIZE_SMALLEST / MIB);
    else
        config->max_size = bytes;
    return 0;
}

static int parse_metrics(struct config *config, const char *value, struct problem *problem)
{
    struct endpoint endpoint;
    bool off = means_off(value);
    int error = off ? 0 : endpoint_parse(&endpoint, value, problem);

    if (error == 0)
        config->metrics = off ? NULL : value;
    return error;
}

static int parse_nvml(struct config *config, const char *value, struct problem *problem)
{
    config->nvml = is_one_of(value, (const char *[]){"on", "yes", "true", NULL});
    if (config->nvml || means_off(value))
        return 0;
    return problem_set(problem, -EINVAL, "'%s' is neither on nor off", value);
}

static int parse_count(uint32_t *count, const char *value, struct problem *problem)
{
    char *end;
    long number = strtol(value, &end, 10);

    if (*end || number < 1 || number > CONNECTIONS_MAX)
        return problem_set(problem, -EINVAL, "'%s' is not a whole number from 1 to %d", value,
                           CONNECTIONS_MAX);
    *count = number;
    return 0;
}

static int parse_connections(struct config *config, const char *value, struct problem *problem)
{
    return parse_count(&config->max_connections, value, problem);
}

static int parse_per_uid(struct config *config, const char *value, struct problem *problem)
{
    return parse_count(&config->max_connections_per_uid, value, problem);
}

static int parse_hello_timeout(struct config *config, const char *value, struct problem *problem)
{
    int64_t ns;

    if (!duration_parse(value, &ns) || ns < HELLO_TIMEOUT_MIN_NS)
        return problem_set(problem, -EINVAL, "'%s' is not a time of 1ms or more, such as 30s",
                           value);
    config->hello_timeout_ns = ns;
    return 0;
}

const struct setting config_settings[SETTING_COUNT] = {
    {"socket", "PATH", "a path", DEFAULT_SOCKET_PATH, "where to listen", parse_socket},
    {"db", "PATH", "a path", DEFAULT_DB_PATH, "the database", parse_db},
    {"max-size", "SIZE", "a size", "auto", "of the database and its WAL: 10G, auto or none",
     parse_max_size},
    {"metrics", "[HOST:]PORT", "a port", "off", "serve Prometheus metrics; no HOST means loopback",
     parse_metrics},
    {"nvml", "on|off", "on or off", "on", "sample the GPUs once a second", parse_nvml},
    {"max-connections", "N", "a number", "8192", "in all", parse_connections},
    {"max-connections-per-uid", "N", "a number", "2048", "of one user", parse_per_uid},
    {"hello-timeout", "TIME", "a time", "30s", "for a new client to say who it is",
     parse_hello_timeout},
};

int config_set(struct config *config, const struct setting *setting, const char *value,
               struct problem *problem)
{
    char **text = &config->texts[setting - config_settings];

    if (!*value)
        return problem_set(problem, -EINVAL, "%s is missing", setting->noun);

    char *copy = strdup(value);
    if (!copy)
        return problem_set(problem, -ENOMEM, "out of memory");

    int error = setting->parse(config, copy, problem);
    free(error < 0 ? copy : *text);
    if (error >= 0)
        *text = copy;
    return error;
}

int config_init(struct config *config, struct problem *problem)
{
    int error = 0;

    *config = (struct config){0};
    for (size_t i = 0; error == 0 && i < SETTING_COUNT; i++)
        error = config_set(config, &config_settings[i], config_settings[i].preset, problem);
    return error;
}

void config_free(struct config *config)
{
    for (size_t i = 0; i < SETTING_COUNT; i++)
        free(config->texts[i]);
}

/* Where spellings differ, what was understood is shown, and not what was typed. */
static const char *understood(const struct config *config, size_t i, char text[NUMBER_TEXT_SIZE])
{
    if (config_settings[i].parse == parse_nvml)
        return config->nvml ? "on" : "off";
    if (config_settings[i].parse == parse_metrics && !config->metrics)
        return "off";
    if (config_settings[i].parse == parse_hello_timeout)
        duration_format(text, config->hello_timeout_ns);
    else if (config_settings[i].parse != parse_max_size)
        return config->texts[i];
    else if (config->max_size == MAX_SIZE_AUTO || config->max_size == MAX_SIZE_NONE)
        return config->max_size == MAX_SIZE_AUTO ? "auto" : "none";
    else
        bytes_format(text, config->max_size);
    return text;
}

void config_write(const struct config *config, FILE *out)
{
    for (size_t i = 0; i < SETTING_COUNT; i++) {
        char text[NUMBER_TEXT_SIZE];
        const char *value = understood(config, i, text);
        const char *quote = strchr(value, '#') ? "\"" : "";

        fprintf(out, "%s = %s%s%s\n", config_settings[i].name, quote, value, quote);
    }
}
