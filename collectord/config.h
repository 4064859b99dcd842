/*
 * collectord's settings, from its defaults, its file and its flags, in rising order. One table
 * serves all three, so a setting has the same name and takes the same values in a flag and a file.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "common/problem.h"

#define MAX_SIZE_AUTO 0 /* the smaller of 10 GiB and a tenth of the file system */
#define MAX_SIZE_NONE UINT64_MAX
#define MAX_SIZE_SMALLEST (64 * MIB)

#define DEFAULT_CONFIG_PATH "/etc/warpline/collectord.conf"
#define SETTING_COUNT 8

struct config {
    const char *socket_path;
    const char *db_path;
    uint64_t max_size;   /* of the database and its WAL together */
    const char *metrics; /* where to serve them, or NULL */
    bool nvml;
    uint32_t max_connections;
    uint32_t max_connections_per_uid;
    int64_t hello_timeout_ns;
    char *texts[SETTING_COUNT]; /* each value as it was given; the strings above point here */
};

struct setting {
    const char *name;
    const char *operand; /* its word in the help */
    const char *noun;    /* and in a message */
    const char *preset;
    const char *help;
    int (*parse)(struct config *config, const char *value, struct problem *problem);
};

extern const struct setting config_settings[SETTING_COUNT];

/* Gives every setting its default. Call config_free afterwards, even if it fails. */
int config_init(struct config *config, struct problem *problem);
void config_free(struct config *config);

/* Copies the value. The problem does not name the setting. */
int config_set(struct config *config, const struct setting *setting, const char *value,
               struct problem *problem);

/* Applies an INI file. The problem starts with "PATH:LINE: " if a line is at fault. */
int config_read(struct config *config, const char *path, struct problem *problem);

/* Writes every setting as a line of such a file. */
void config_write(const struct config *config, FILE *out);
