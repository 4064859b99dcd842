#include "agent/settings.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "agent/notes.h"
#include "common/unix_socket.h"

#define DEFAULT_LEVEL WL__LEVEL__LEVEL_CALLS
#define CAPTURE_VARIABLE "WARPLINE_CAPTURE"
#define CAPTURE_ON_REQUEST "profiler-api"

const char *settings_variable(const char *name)
{
    const char *value = secure_getenv(name);

    return value && *value ? value : NULL;
}

/* The position of the variable's value among the choices, of which the first is the default. */
static size_t read_choice(const char *name, const char *const choices[], size_t count)
{
    const char *value = settings_variable(name);
    char known[128] = "";

    if (!value)
        return 0;
    for (size_t i = 0; i < count; i++) {
        size_t used = strlen(known);

        if (strcasecmp(value, choices[i]) == 0)
            return i;
        snprintf(known + used, sizeof(known) - used, "%s%s", i ? ", " : "", choices[i]);
    }
    note_diagnostic("%s=%.64s is not one of %s; using %s", name, value, known, choices[0]);
    return 0;
}

static bool read_switch(const char *name, const char *usual, const char *other)
{
    return read_choice(name, (const char *const[]){usual, other}, 2) == 1;
}

static void read_text(const char *name, char text[PATH_MAX])
{
    const char *value = settings_variable(name);

    if (value && strlen(value) >= PATH_MAX) {
        note_diagnostic("%s is longer than %d bytes; ignoring it", name, PATH_MAX - 1);
        value = NULL;
    }
    snprintf(text, PATH_MAX, "%s", value ? value : "");
}

/* A relative path is made absolute, if it then still fits in an address: the job may chdir. */
static void read_socket_path(char path[PATH_MAX])
{
    struct sockaddr_un address;
    char folder[sizeof(address.sun_path)];
    char absolute[sizeof(address.sun_path)];

    read_text("WARPLINE_SOCKET", path);
    if (!*path)
        snprintf(path, PATH_MAX, "%s", DEFAULT_SOCKET_PATH);
    if (*path != '/' && getcwd(folder, sizeof(folder)) &&
        (size_t)snprintf(absolute, sizeof(absolute), "%s/%s", folder, path) < sizeof(absolute))
        snprintf(path, PATH_MAX, "%s", absolute);
}

Wl__Level settings_level(void)
{
    const char *value = settings_variable("WARPLINE_LEVEL");
    Wl__Level level;

    return value && level_parse(value, &level) ? level : DEFAULT_LEVEL;
}

bool settings_capture_on_request(void)
{
    return strcasecmp(settings_variable(CAPTURE_VARIABLE) ?: "", CAPTURE_ON_REQUEST) == 0;
}

void settings_read(struct settings *settings)
{
    static const char *const verbosities[] = {"silent", "warn", "debug"};
    const char *level = settings_variable("WARPLINE_LEVEL");

    notes_set_verbosity(read_choice("WARPLINE_LOG", verbosities, ARRAY_SIZE(verbosities)));
    settings->level = DEFAULT_LEVEL;
    if (level && !level_parse(level, &settings->level))
        note_diagnostic(
            "WARPLINE_LEVEL=%.64s is not one of off, standby, gpu, calls, full; using %s", level,
            level_name(DEFAULT_LEVEL));
    settings->whole_graphs = read_switch("WARPLINE_GRAPHS", "node", "whole");
    settings->capture_on_request = read_switch(CAPTURE_VARIABLE, "all", CAPTURE_ON_REQUEST);
    settings->coexist = !read_switch("WARPLINE_COEXIST", "on", "off");
    settings->cold_standby = read_switch("WARPLINE_STANDBY", "warm", "cold");
    read_text("WARPLINE_KERNELS", settings->kernel_glob);
    if (strcmp(settings->kernel_glob, "*") == 0)
        *settings->kernel_glob = '\0';
    read_text("WARPLINE_CUPTI", settings->cupti_path);
    read_socket_path(settings->socket_path);
}
