/*
 * One file of Chrome trace events, laid out as PyTorch's profiler lays out its own.
 *
 * A process is one group of tracks with its threads, and one more for each GPU with its streams.
 * A group or track is named just before its first event, so nothing is gathered beforehand.
 */
#pragma once

#include "cli/rows.h"
#include "cli/text.h"

/* The columns of a query of events. */
enum chrome_column {
    CHROME_PROCESS,
    CHROME_GPU,   /* NULL on the host, -1 if unknown */
    CHROME_TRACK, /* the thread or stream; NULL for the group as a whole */
    CHROME_START,
    CHROME_END,
    CHROME_CORRELATION, /* or NULL */
    CHROME_LAUNCH,      /* with the next, where an arrow to the event starts; or NULL */
    CHROME_LAUNCH_THREAD,
    CHROME_SHAPE, /* `span` nests on its track, `loose` may overlap others, or `instant` */
    CHROME_CATEGORY,
    CHROME_NAME,
    CHROME_ARGUMENTS, /* all the rest, by name. A NULL is left out, and a blob is JSON already */
};

struct chrome_group {
    int64_t gpu, pid;
};

struct chrome_process {
    int64_t id, pid;
    const char *title, *place;
    int64_t ordinal; /* within its file */
    struct chrome_file *file;
    bool named;
    size_t group_count;
    struct chrome_group *groups; /* of its GPUs; the owner of the struct frees them */
};

struct chrome_heading {
    int64_t base_ns, calls_from_ns; /* see feed.h */
    int64_t least_pid;              /* of any process in the file */
    int64_t rank;                   /* or -1 */
    const struct rows *gpus;
};

/* Each returns 0 or -errno. */
int chrome_file_open(const char *path, bool gzipped, const struct chrome_heading *heading,
                     struct chrome_file **result);

/* Adds a row to its process's file. */
int chrome_file_add(struct chrome_process *process, sqlite3_stmt *row);

/* Marks the whole trace with a line of text. */
void chrome_file_note(struct chrome_file *file, int64_t time_ns, const char *line);

/* Ends the JSON and frees the file, which may be NULL. */
int chrome_file_close(struct chrome_file *file);
