/*
 * `warpline pull`: streams the asker's own rows down their socket, and the asker writes the file.
 *
 * Each pull has a thread and a read-only connection of its own, so it delays neither the loop nor
 * the writer, and it uses no disk. No transaction is open while it waits for the asker.
 */
#pragma once

#include "collectord/channel.h"
#include "collectord/peer.h"
#include "proto/control.pb-c.h"

#define PULLS_MAX 8
#define PULLS_MAX_PER_UID 2

/* Start from zeros. Only the loop's thread uses it. */
struct pulls {
    struct pull *slots[PULLS_MAX];
};

struct pull_order {
    const char *db_path;
    const struct peer *asker;
    const Wl__PullRequest *request;
    int socket;
    int64_t patience_ns; /* with an asker who takes nothing */
};

/* Copies what it needs of the order. After success the caller closes the socket without a reply. */
int pulls_start(struct pulls *pulls, const struct pull_order *order, struct problem *problem);

/* Cuts short those that are under way, and waits for their threads. */
void pulls_stop(struct pulls *pulls);
