#include "tests/standin/recorder_script.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define MAX_ENTRIES 1000000
#define MAX_THREADS 64

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct entry entries[MAX_ENTRIES];
static size_t entry_count;
static FILE *out;
static uint64_t origin_ns;

void require(bool succeeded, const char *what)
{
    if (!succeeded) {
        fprintf(stderr, "recorder: %s failed\n", what);
        _exit(1);
    }
}

void script_open(const char *path)
{
    out = path ? fopen(path, "we") : NULL;
    require(out, "opening $RECORDER_OUTPUT");
}

void script_add(struct entry entry, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    require(vasprintf(&entry.text, format, arguments) >= 0, "formatting");
    va_end(arguments);
    entry.order_ns = entry.start;
    pthread_mutex_lock(&lock);
    require(entry_count < MAX_ENTRIES, "keeping so many records");
    entries[entry_count++] = entry;
    pthread_mutex_unlock(&lock);
}

const char *script_escape(const char *text)
{
    static _Thread_local char escaped[256 * KIB];
    char *next = escaped;

    for (; text && *text; text++) {
        unsigned char byte = *text;

        require(next + 4 < escaped + sizeof(escaped), "keeping so long a name");
        if (byte <= ' ' || byte > '~' || byte == '%')
            next += snprintf(next, 4, "%%%02X", byte);
        else
            *next++ = *text;
    }
    *next = '\0';
    return escaped;
}

#define COMPARE(field)               \
    if (left->field != right->field) \
    return left->field < right->field ? -1 : 1

static int by_call(const void *left_entry, const void *right_entry)
{
    const struct entry *left = left_entry, *right = right_entry;

    COMPARE(correlation);
    COMPARE(type);
    COMPARE(start);
    return 0;
}

static int by_time(const void *left_entry, const void *right_entry)
{
    const struct entry *left = left_entry, *right = right_entry;

    COMPARE(order_ns);
    return by_call(left, right);
}

static void sort_entries(void)
{
    qsort(entries, entry_count, sizeof(*entries), by_call);
    for (size_t i = 1; i < entry_count; i++) {
        if (entries[i].correlation && entries[i].correlation == entries[i - 1].correlation)
            entries[i].order_ns = entries[i - 1].order_ns;
    }
    qsort(entries, entry_count, sizeof(*entries), by_time);
}

static void write_caller(const struct entry *entry)
{
    static uint32_t threads[MAX_THREADS];
    size_t number = 0;

    threads[0] = getpid();
    while (threads[number] && threads[number] != entry->thread)
        require(++number < MAX_THREADS, "numbering so many threads");
    threads[number] = entry->thread;
    if (number)
        fprintf(out, " thread=%zu", number);
    fprintf(out, " at=%" PRId64, (int64_t)(entry->start - origin_ns));
    if (entry->type == ENTRY_CALL)
        fprintf(out, " took=%" PRIu64 " call=%s", entry->end - entry->start, entry->text);
    fputc('\n', out);
}

static void write_record(const struct entry *entry)
{
    require(entry->start && entry->end >= entry->start, "timing a record");
    fputs(entry->text, out);
    if (entry->type == ENTRY_WORK)
        fprintf(out, " gpu=%u context=%u stream=%u graph=%u", entry->gpu, entry->context,
                entry->stream, entry->graph);
    fprintf(out, " start=%" PRId64 " dur=%" PRIu64, (int64_t)(entry->start - origin_ns),
            entry->end - entry->start);
}

/* Writes a call with the records that follow it. Returns the first entry that it left. */
static const struct entry *write_call(const struct entry *call)
{
    const struct entry *next = call + 1, *limit = next;

    while (limit < entries + entry_count && limit->correlation == call->correlation)
        limit++;
    if (next == limit) {
        fputs("call", out);
    } else if (next->graph) {
        struct entry launch = *next;

        launch.text = "launch";
        for (const struct entry *node = next; node < limit; node++)
            launch.end = node->end > launch.end ? node->end : launch.end;
        write_record(&launch);
    } else {
        write_record(next++);
    }
    write_caller(call);
    for (; next < limit; next++) {
        write_record(next);
        fputs(" call=same\n", out);
    }
    return limit;
}

static void write_script(uint32_t version)
{
    const struct entry *entry = entries, *limit = entries + entry_count;

    fprintf(out, "# Recorded from %s by recorder.c.\nversion %u\n", program_invocation_short_name,
            version);
    for (; entry < limit && entry->type == ENTRY_DEVICE; entry++)
        fprintf(out, "%s\n", entry->text);
    fputs("init\norigin +0\n", out);
    origin_ns = entry < limit ? entry->order_ns : 0;
    while (entry < limit) {
        if (entry->type == ENTRY_CALL) {
            entry = write_call(entry);
        } else if (entry->type == ENTRY_NVTX) {
            fputs(entry->text, out);
            write_caller(entry++);
        } else {
            write_record(entry);
            fputs(entry++->type == ENTRY_WORK ? " call=none\n" : "\n", out);
        }
    }
}

void script_close(uint32_t cupti_version)
{
    pthread_mutex_lock(&lock);
    sort_entries();
    write_script(cupti_version);
    pthread_mutex_unlock(&lock);
    require(fclose(out) == 0, "writing the script");
}
