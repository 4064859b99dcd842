#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/standin/job/job.h"

static const struct command *find_command(const char *name)
{
    static const struct command *const lists[] = {
        thread_commands, clock_commands,  driver_commands, call_commands,  stream_commands,
        work_commands,   memory_commands, nvtx_commands,   guest_commands, process_commands,
    };

    for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
        for (const struct command *command = lists[i]; command->name; command++) {
            if (strcmp(command->name, name) == 0)
                return command;
        }
    }
    return NULL;
}

static void play_line(char *text, int line)
{
    const char *name = strtok_r(text, " \t\r\n", &text);
    struct step step = {.line = line};

    if (!name || *name == '#')
        return;

    const struct command *command = find_command(name);

    if (!command)
        step_fail(&step, "no command is called '%s'", name);
    step_parse(&step, command, line, text);
    call_resolve(&step);
    threads_dispatch(&step);
}

/* Static, so that a script's `exit` leaks nothing. */
static char *text;

static void play_input(void)
{
    size_t size = 0;

    for (int line = 1; getline(&text, &size, stdin) >= 0; line++)
        play_line(text, line);
}

/* A file is read whole, since the script may close every descriptor or fork. */
static bool play_file(const char *path)
{
    FILE *file = fopen(path, "re");
    size_t size = 0;

    if (!file)
        return false;

    char *rest = getdelim(&text, &size, '\0', file) > 0 ? text : NULL;
    bool failed = ferror(file);

    fclose(file);
    for (int line = 1; rest; line++)
        play_line(strsep(&rest, "\n"), line);
    return !failed;
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fputs("usage: playjob SCRIPT, or - for standard input\n", stderr);
        return 2;
    }
    setvbuf(stdout, NULL, _IOLBF, 0);
    clock_start();
    driver_start();
    if (strcmp(argv[1], "-") == 0) {
        play_input();
    } else if (!play_file(argv[1])) {
        perror(argv[1]);
        return 1;
    }
    threads_join();
    streams_drain();
    return 0;
}
