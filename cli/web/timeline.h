/*
 * The events of a page, in bounded memory.
 *
 * It takes the rows of page_events.sql and keeps each as it is until there are too many, or their
 * names take too much room. From then on, neighbours in a lane that together last no longer than a
 * grain become one block, which has their count and the details of the longest. The grain grows
 * each time that room runs out, so the shortest events go first and long ones stay exact.
 */
#pragma once

#include "cli/report/source.h"
#include "cli/web/busy.h"

#define TIMELINE_ITEMS_MAX 200000
#define TIMELINE_LABELS_MAX_SIZE (8 * MIB)
/* The events of further lanes share one lane for each kind. */
#define TIMELINE_LANES_MAX 1000

struct timeline;

/* What the events span within the window, since the epoch. Both are 0 if there are none. */
struct extent {
    int64_t from_ns, to_ns;
};

/* Free the timeline after a failure too. */
int timeline_read(struct source *source, const struct options *filters, struct timeline **timeline,
                  struct problem *problem);

struct extent timeline_extent(const struct timeline *timeline);

/* Its time 0 is the start of the extent. */
const struct busy *timeline_busy(const struct timeline *timeline);

/* Writes, once, the JSON that model.js reads. Times count from the start of the extent. */
void timeline_write(struct timeline *timeline, FILE *out);

void timeline_free(struct timeline *timeline);
