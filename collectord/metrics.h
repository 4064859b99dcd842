/* A snapshot in Prometheus's text format. Any local user can read it, so no label names a job. */
#pragma once

#include <stdio.h>

#include "collectord/snapshot.h"

#define METRICS_PATH "/metrics"
#define METRICS_TYPE "text/plain; version=0.0.4; charset=utf-8"

void metrics_write(FILE *out, const struct snapshot *snapshot);
