/* What a reader of any report must know about its rows. Each is one line, handed to `tell`. */
#pragma once

#include "cli/report/source.h"

typedef void caveat_fn(void *context, const char *line);

/* A caveat_fn that writes to standard error. */
caveat_fn caveat_say;

/* Tells of losses in the window, and of detail that the window reaches past. */
int caveats_tell(struct source *source, caveat_fn *tell, void *context, struct problem *problem);

/* Tells why there are no rows: the filters, the level of tracing, or else `otherwise`. */
int caveats_tell_why_empty(struct source *source, bool needs_calls, const char *otherwise,
                           caveat_fn *tell, void *context, struct problem *problem);
