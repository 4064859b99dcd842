#include "cli/export/chrome_file.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <zlib.h>

#include "cli/web/json.h"
#include "common/hash.h"
#include "common/util.h"

#define GZIPPED_MODE "wbe3"
#define PLAIN_MODE "wbeT"
#define BUFFER_SIZE (32 * KIB)
/* A track that has dropped out of these is named again, which does no harm. */
#define NAMED_SLOTS 4096
/* Above every process's own number. */
#define FIRST_GROUP_PID 20000001
/* Readers join work to calls by correlation alone, so each process has a range of its own. */
#define CORRELATIONS_PER_PROCESS UINT64_C(1000000000000)
#define LABEL_MAX_SIZE 48

struct track {
    int64_t pid, tid;
};

struct chrome_file {
    struct chrome_heading heading;
    gzFile zipped;
    FILE *out;
    int error;
    bool has_events;
    int64_t groups, links; /* how many GPU groups, and arrows or loose spans, have an id */
    uint64_t named[NAMED_SLOTS];
    char buffer[BUFFER_SIZE];
};

static ssize_t write_bytes(void *context, const char *bytes, size_t size)
{
    struct chrome_file *file = context;

    errno = 0;
    if (file->error == 0 && gzwrite(file->zipped, bytes, size) <= 0)
        file->error = -(errno ?: EIO);
    return (ssize_t)size;
}

static void put(struct chrome_file *file, const char *json)
{
    fputs_unlocked(json, file->out);
}

/* A number divided by 10^decimals. printf would take most of an export's time. */
static void put_number(struct chrome_file *file, const char *before, int64_t value, int decimals)
{
    char text[sizeof("-9223372036854775.808")], *first = text + sizeof(text);
    uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;

    *--first = '\0';
    for (int digits = 1; rest > 0 || digits <= decimals + 1; digits++, rest /= 10) {
        *--first = (char)('0' + rest % 10);
        if (digits == decimals)
            *--first = '.';
    }
    if (value < 0)
        *--first = '-';
    put(file, before);
    put(file, first);
}

static void put_text(struct chrome_file *file, const char *before, const char *text)
{
    const char *end = text;

    while (*end >= ' ' && *end <= '~' && *end != '"' && *end != '\\')
        end++;
    put(file, before);
    if (*end) {
        text_write_json(file->out, text_of(text));
        return;
    }
    /* Most names are long, and need no escape. */
    put(file, "\"");
    put(file, text);
    put(file, "\"");
}

static const char *text_at(sqlite3_stmt *row, int column)
{
    return (const char *)sqlite3_column_text(row, column) ?: "";
}

static bool is_null(sqlite3_stmt *row, int column)
{
    return sqlite3_column_type(row, column) == SQLITE_NULL;
}

static void begin(struct chrome_file *file, const char *phase, struct track track)
{
    put(file, file->has_events ? ",\n{\"ph\": \"" : "\n{\"ph\": \"");
    put(file, phase);
    put_number(file, "\", \"pid\": ", track.pid, 0);
    put_number(file, ", \"tid\": ", track.tid, 0);
    file->has_events = true;
}

static void begin_at(struct chrome_file *file, const char *phase, struct track track,
                     int64_t time_ns)
{
    begin(file, phase, track);
    put_number(file, ", \"ts\": ", time_ns - file->heading.base_ns, 3);
}

static void describe(struct chrome_file *file, struct track track, const char *what,
                     const char *key, const char *text)
{
    begin(file, "M", track);
    fprintf(file->out, ", \"name\": \"%s\", \"args\": {\"%s\"", what, key);
    put_text(file, ": ", text);
    put(file, "}}");
}

static void sort(struct chrome_file *file, struct track track, const char *what, int64_t index)
{
    begin(file, "M", track);
    fprintf(file->out, ", \"name\": \"%s_sort_index\", \"args\": {\"sort_index\": %" PRId64 "}}",
            what, index);
}

/* A process's GPUs follow it. Returns 0 or -ENOMEM. */
static int name_group(struct chrome_process *process, int64_t pid, const char *part, bool on_gpu)
{
    struct track group = {.pid = pid};
    char *name;

    if (asprintf(&name, "%s (%s)", process->title, part) < 0)
        return -ENOMEM;
    describe(process->file, group, "process_name", "name", name);
    describe(process->file, group, "process_labels", "labels", process->place);
    sort(process->file, group, "process", 2 * process->ordinal + on_gpu);
    free(name);
    return 0;
}

/* As in PyTorch's files, a GPU's group has the GPU's number, where that is free. */
static int add_group(struct chrome_process *process, int64_t gpu)
{
    struct chrome_group *groups =
        reallocarray(process->groups, process->group_count + 1, sizeof(*groups));
    bool is_free = process->ordinal == 0 && gpu >= 0 && gpu < process->file->heading.least_pid;
    int64_t pid = is_free ? gpu : FIRST_GROUP_PID + process->file->groups++;
    char part[LABEL_MAX_SIZE];

    if (!groups)
        return -ENOMEM;
    process->groups = groups;
    groups[process->group_count++] = (struct chrome_group){gpu, pid};
    snprintf(part, sizeof(part), "GPU %" PRId64, gpu);
    return name_group(process, pid, gpu < 0 ? "unknown GPU" : part, true);
}

static int find_group(struct chrome_process *process, sqlite3_stmt *row, int64_t *pid)
{
    int64_t gpu = sqlite3_column_int64(row, CHROME_GPU);
    int error = process->named ? 0 : name_group(process, process->pid, "CPU", false);
    size_t i = 0;

    process->named = true;
    *pid = process->pid;
    if (error < 0 || is_null(row, CHROME_GPU))
        return error;
    while (i < process->group_count && process->groups[i].gpu != gpu)
        i++;
    if (i == process->group_count)
        error = add_group(process, gpu);
    if (error == 0)
        *pid = process->groups[i].pid;
    return error;
}

static void name_track(struct chrome_file *file, struct track track, const char *kind)
{
    uint64_t hash = hash_bytes(0, &track, sizeof(track)) | UINT64_C(1) << 63;
    char name[LABEL_MAX_SIZE];

    if (file->named[hash % NAMED_SLOTS] == hash)
        return;
    file->named[hash % NAMED_SLOTS] = hash;
    snprintf(name, sizeof(name), "%s %" PRId64, kind, track.tid);
    describe(file, track, "thread_name", "name", name);
    sort(file, track, "thread", track.tid);
}

static void put_value(struct chrome_file *file, sqlite3_stmt *row, int column)
{
    switch (sqlite3_column_type(row, column)) {
    case SQLITE_INTEGER:
        put_number(file, "\": ", sqlite3_column_int64(row, column), 0);
        break;
    case SQLITE_TEXT:
        put_text(file, "\": ", text_at(row, column));
        break;
    default:
        put(file, "\": ");
        put(file, text_at(row, column));
    }
}

static void put_arguments(const struct chrome_process *process, sqlite3_stmt *row)
{
    struct chrome_file *file = process->file;
    const char *opening = "\"";

    put(file, ", \"args\": {");
    if (!is_null(row, CHROME_CORRELATION)) {
        uint64_t id = sqlite3_column_int64(row, CHROME_CORRELATION);

        put_number(file,
                   "\"correlation\": ", (int64_t)(process->ordinal * CORRELATIONS_PER_PROCESS + id),
                   0);
        opening = ", \"";
    }
    for (int i = CHROME_ARGUMENTS, count = sqlite3_column_count(row); i < count; i++) {
        if (is_null(row, i))
            continue;
        put(file, opening);
        put(file, sqlite3_column_name(row, i));
        put_value(file, row, i);
        opening = ", \"";
    }
    put(file, "}}");
}

static void put_names(struct chrome_file *file, sqlite3_stmt *row)
{
    put_text(file, ", \"cat\": ", text_at(row, CHROME_CATEGORY));
    put_text(file, ", \"name\": ", text_at(row, CHROME_NAME));
}

static void put_event(const struct chrome_process *process, struct track track, sqlite3_stmt *row)
{
    struct chrome_file *file = process->file;
    int64_t start_ns = sqlite3_column_int64(row, CHROME_START);
    int64_t end_ns = sqlite3_column_int64(row, CHROME_END);
    const char *shape = text_at(row, CHROME_SHAPE);
    bool is_span = strcmp(shape, "span") == 0, is_loose = strcmp(shape, "loose") == 0;

    begin_at(file, is_span ? "X" : is_loose ? "b" : "i", track, start_ns);
    if (is_span)
        put_number(file, ", \"dur\": ", end_ns - start_ns, 3);
    else if (is_loose)
        put_number(file, ", \"id\": ", ++file->links, 0);
    else
        put(file, is_null(row, CHROME_TRACK) ? ", \"s\": \"p\"" : ", \"s\": \"t\"");
    put_names(file, row);
    put_arguments(process, row);
    if (is_loose) {
        begin_at(file, "e", track, end_ns);
        put_number(file, ", \"id\": ", file->links, 0);
        put_names(file, row);
        put(file, "}");
    }
}

/* Each arrow has an id of its own, so that all nodes of a graph get one from their one call. */
static void put_arrow(const struct chrome_process *process, struct track track, sqlite3_stmt *row)
{
    static const char naming[] = ", \"cat\": \"ac2g\", \"name\": \"ac2g\", \"id\": ";
    struct chrome_file *file = process->file;
    struct track caller = {process->pid, sqlite3_column_int64(row, CHROME_LAUNCH_THREAD)};
    int64_t launch_ns = sqlite3_column_int64(row, CHROME_LAUNCH);

    if (launch_ns < file->heading.calls_from_ns)
        return;
    begin_at(file, "s", caller, launch_ns);
    put_number(file, naming, ++file->links, 0);
    put(file, "}");
    begin_at(file, "f", track, sqlite3_column_int64(row, CHROME_START));
    put_number(file, naming, file->links, 0);
    put(file, ", \"bp\": \"e\"}");
}

int chrome_file_add(struct chrome_process *process, sqlite3_stmt *row)
{
    struct track track = {.tid = sqlite3_column_int64(row, CHROME_TRACK)};
    int error = find_group(process, row, &track.pid);

    if (error < 0)
        return error;
    if (!is_null(row, CHROME_TRACK))
        name_track(process->file, track, is_null(row, CHROME_GPU) ? "thread" : "stream");
    put_event(process, track, row);
    if (!is_null(row, CHROME_LAUNCH))
        put_arrow(process, track, row);
    return process->file->error;
}

void chrome_file_note(struct chrome_file *file, int64_t time_ns, const char *line)
{
    begin_at(file, "i", (struct track){0}, time_ns);
    put_text(file, ", \"s\": \"g\", \"cat\": \"caveat\", \"name\": ", line);
    put(file, "}");
}

/* Holistic Trace Analysis takes the rank from the first line that has "rank": and a space. */
static void put_heading(struct chrome_file *file)
{
    put(file, "{\n\"schemaVersion\": 1,\n");
    if (file->heading.rank >= 0)
        fprintf(file->out, "\"distributedInfo\": {\"rank\": %" PRId64 "},\n", file->heading.rank);
    put(file, "\"deviceProperties\": ");
    json_write_rows(file->out, file->heading.gpus);
    put(file, ",\n\"warplineVersion\": \"" WARPLINE_VERSION "\",\n\"displayTimeUnit\": \"ms\",\n");
    put_number(file, "\"baseTimeNanoseconds\": ", file->heading.base_ns, 0);
    put(file, ",\n\"traceEvents\": [");
}

int chrome_file_open(const char *path, bool gzipped, const struct chrome_heading *heading,
                     struct chrome_file **result)
{
    struct chrome_file *file = calloc(1, sizeof(*file));

    if (!file)
        return -ENOMEM;
    file->heading = *heading;
    file->zipped = gzopen(path, gzipped ? GZIPPED_MODE : PLAIN_MODE);
    if (file->zipped)
        file->out = fopencookie(file, "w", (cookie_io_functions_t){.write = write_bytes});
    if (!file->out) {
        int error = errno ?: ENOMEM;

        gzclose(file->zipped);
        free(file);
        return -error;
    }
    setvbuf(file->out, file->buffer, _IOFBF, sizeof(file->buffer));
    put_heading(file);
    *result = file;
    return 0;
}

int chrome_file_close(struct chrome_file *file)
{
    if (!file)
        return 0;
    put(file, "\n]\n}\n");
    fclose(file->out);
    errno = 0;

    int closed = gzclose(file->zipped) == Z_OK ? 0 : -(errno ?: EIO);
    int error = file->error ?: closed;
    free(file);
    return error;
}
