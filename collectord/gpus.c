#include "collectord/gpus.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "collectord/message.h"
#include "collectord/space.h"
#include "collectord/stage.h"

#define UUID_TEXT_SIZE sizeof("GPU-00000000-0000-0000-0000-000000000000")
#define NO_INDEX (-1)

/* As nvidia-smi -L prints it. */
static struct sql_value format_uuid(char text[UUID_TEXT_SIZE], const char *prefix,
                                    ProtobufCBinaryData uuid)
{
    char *end = stpcpy(text, prefix);

    for (size_t i = 0; i < uuid.len; i++) {
        bool opens_group = i == 0 || (i >= 4 && i <= 10 && i % 2 == 0);

        end += snprintf(end, text + UUID_TEXT_SIZE - end, "%s%02x", opens_group ? "-" : "",
                        uuid.data[i]);
    }
    return uuid.len ? sql_string(text) : sql_null();
}

static int64_t find_or_insert(struct sql *sql, const char *host, const Wl__Device *device,
                              int64_t index)
{
    char uuid_text[UUID_TEXT_SIZE];
    char parent_text[UUID_TEXT_SIZE];
    struct sql_value uuid =
        format_uuid(uuid_text, device->parent_uuid.len ? "MIG" : "GPU", device->uuid);
    const int64_t *known = SQL_RUN(sql, "SELECT gpu FROM gpu_rows WHERE uuid = ?", uuid);

    if (known)
        return known[0];
    if (index == NO_INDEX && sql_integer(sql, "SELECT count(*) FROM gpu_rows", 0) >= GPUS_MAX)
        return STAGE_NULL;
    SQL_RUN(sql,
            "INSERT INTO gpu_rows SELECT "
            "CASE WHEN ?1 >= 0 AND total(gpu = ?1) = 0 THEN ?1 ELSE ifnull(max(gpu) + 1, 0) END, "
            "?, ?, ?, ?, ? || '.' || ?, ? FROM gpu_rows",
            sql_int(index), sql_string(host), uuid,
            format_uuid(parent_text, "GPU", device->parent_uuid),
            sql_label(device->name.data, device->name.len), sql_nonzero(device->compute_major),
            sql_int(device->compute_minor), sql_nonzero(device->memory_bytes));
    return sql_inserted(sql);
}

int64_t gpus_number(struct sql *sql, const char *host, const Wl__Device *device)
{
    return find_or_insert(sql, host, device, NO_INDEX);
}

static int64_t number_sampled(struct sql *sql, const char *host, const struct gpu_sample *sample)
{
    const Wl__Device device = {
        .uuid = {sizeof(sample->uuid), (uint8_t *)sample->uuid},
        .name = {strnlen(sample->name, sizeof(sample->name)), (uint8_t *)sample->name},
        .compute_major = MAX(sample->compute_major, 0),
        .compute_minor = MAX(sample->compute_minor, 0),
        .memory_bytes = MAX(sample->memory_bytes, 0),
    };

    return find_or_insert(sql, host, &device, sample->index);
}

static struct sql_value reading(int64_t value)
{
    return value == SAMPLE_UNKNOWN ? sql_null() : sql_int(value);
}

void gpus_add_samples(struct sql *sql, const char *host, const struct gpu_sample *samples,
                      size_t count)
{
    int64_t mark = space_mark(sql);

    for (const struct gpu_sample *sample = samples; sample < samples + count; sample++) {
        int64_t gpu = number_sampled(sql, host, sample);

        SQL_RUN(sql, "INSERT OR IGNORE INTO gpu_sample_rows VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                sql_int(time_or_now(sample->time_ns)), sql_int(gpu), reading(sample->gpu_percent),
                reading(sample->memory_percent), reading(sample->sm_mhz),
                reading(sample->memory_mhz), reading(sample->power_mw),
                reading(sample->temperature_c), reading(sample->memory_used_bytes),
                reading(sample->throttle_reasons));
    }
    space_charge(sql, ACCOUNT_HISTORY, mark);
}
