#include "collectord/budget.h"

#include <sys/param.h>
#include <sys/statvfs.h>

#define AUTO_MAX_SIZE (10240 * MIB)
#define UNREACHABLE_SIZE (UINT64_C(1) << 60)
#define WAL_MIN_SIZE (20 * MIB)
#define WAL_MAX_SIZE (1024 * MIB)
#define TRANSACTION_MAX_SIZE (32 * MIB)
#define NAMES_MAX_SIZE (256 * MIB)

static uint64_t choose_size(int fd)
{
    struct statvfs disk;

    if (fstatvfs(fd, &disk) < 0 || disk.f_blocks == 0)
        return AUTO_MAX_SIZE;
    return MIN(AUTO_MAX_SIZE, (uint64_t)disk.f_blocks * disk.f_frsize / 10);
}

struct budget budget_make(uint64_t max_size, int fd)
{
    if (max_size == MAX_SIZE_AUTO)
        max_size = choose_size(fd);
    max_size = MAX(max_size, MAX_SIZE_SMALLEST);

    bool capped = max_size != MAX_SIZE_NONE;
    uint64_t size = MIN(max_size, UNREACHABLE_SIZE);
    uint64_t wal = MAX(size / 8, WAL_MIN_SIZE);

    if (capped)
        wal = MIN(wal, WAL_MAX_SIZE);
    return (struct budget){
        .capped = capped,
        .max_size = max_size,
        .wal = (int64_t)wal,
        .database = (int64_t)(size - wal),
        .history = (int64_t)(size / 4),
        .notes = (int64_t)(size / 8),
        .names = (int64_t)MIN(size / 16, NAMES_MAX_SIZE),
        .transaction = (int64_t)MIN(wal / 4, TRANSACTION_MAX_SIZE),
    };
}
