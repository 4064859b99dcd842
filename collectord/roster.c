#include "collectord/roster.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "collectord/channel.h"
#include "proto/frame.h"
#include "schema/database.h"

/* In the file, an entry ends with its hello. */
struct entry {
    uint32_t hello_size;
    struct peer peer;
    uint8_t hello[FIRST_FRAME_MAX_SIZE];
};

#define ENTRY_HEAD_SIZE offsetof(struct entry, hello)

struct roster {
    char *path;
    int fd; /* -1 while there is no file */
    off_t size;
};

struct roster *roster_new(const char *db_path)
{
    struct roster *roster = calloc(1, sizeof(*roster));
    struct stat status;

    if (!roster || asprintf(&roster->path, "%s" ROSTER_SUFFIX, db_path) < 0) {
        free(roster);
        return NULL;
    }
    roster->fd = open(roster->path, O_RDWR | O_CLOEXEC | O_NOFOLLOW);
    if (roster->fd >= 0 && fstat(roster->fd, &status) == 0)
        roster->size = status.st_size;
    return roster;
}

void roster_free(struct roster *roster)
{
    if (!roster)
        return;
    if (roster->fd >= 0)
        close(roster->fd);
    free(roster->path);
    free(roster);
}

int roster_add(struct roster *roster, const struct peer *peer, const Wl__Hello *hello)
{
    struct entry entry = {.hello_size = wl__hello__get_packed_size(hello), .peer = *peer};
    size_t size = ENTRY_HEAD_SIZE + entry.hello_size;

    if (size > sizeof(entry) || roster->size + size > ROSTER_MAX_SIZE)
        return -EFBIG;
    if (roster->fd < 0)
        roster->fd = open(roster->path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, DATABASE_MODE);
    if (roster->fd < 0)
        return -errno;
    wl__hello__pack(hello, entry.hello);
    /* The next entry overwrites one that was cut short. */
    if (pwrite(roster->fd, &entry, size, roster->size) != (ssize_t)size)
        return -ENOSPC;
    roster->size += (off_t)size;
    return 0;
}

/* Moves `offset` past the entry. NULL at the end, or where the file is cut short. */
static Wl__Hello *read_entry(int fd, off_t *offset, struct entry *entry)
{
    ssize_t size = pread(fd, entry, sizeof(*entry), *offset);

    if (size < (ssize_t)ENTRY_HEAD_SIZE || entry->hello_size > size - ENTRY_HEAD_SIZE)
        return NULL;
    *offset += (off_t)(ENTRY_HEAD_SIZE + entry->hello_size);
    entry->peer.container[CONTAINER_NAME_SIZE - 1] = '\0';
    return wl__hello__unpack(NULL, entry->hello_size, entry->hello);
}

static void restore(struct processes *processes, const struct peer *peer, const Wl__Hello *hello)
{
    if (hello->token.len != TOKEN_SIZE || processes_find(processes, peer, hello) != 0)
        return;

    struct process *process = processes_join(processes, peer, hello);
    if (process)
        processes_leave(processes, process);
}

void roster_restore(const struct roster *roster, struct processes *processes)
{
    struct entry entry;
    Wl__Hello *hello;
    off_t offset = 0;

    while (offset < roster->size && (hello = read_entry(roster->fd, &offset, &entry))) {
        restore(processes, &entry.peer, hello);
        wl__hello__free_unpacked(hello, NULL);
    }
}

void roster_clear(struct roster *roster)
{
    if (roster->fd < 0)
        return;
    unlink(roster->path);
    close(roster->fd);
    roster->fd = -1;
    roster->size = 0;
}
