/* Gives each GPU its number, by UUID, and stores its samples. */
#pragma once

#include "collectord/gpu_sample.h"
#include "collectord/sql.h"
#include "proto/batch.pb-c.h"

#define GPUS_MAX 1024

/* A new device gets the next number, or STAGE_NULL if the database has GPUS_MAX already. */
int64_t gpus_number(struct sql *sql, const char *host, const Wl__Device *device);

/* A new device gets NVML's index as its number, unless another has it. */
void gpus_add_samples(struct sql *sql, const char *host, const struct gpu_sample *samples,
                      size_t count);
