/* The limits that clients share: connections, and memory for unfinished frames. */
#pragma once

#include <sys/queue.h>
#include <sys/types.h>

#include "collectord/config.h"

#define UNFINISHED_MAX_SIZE (128 * MIB)

/* What one uid's clients use. */
struct account {
    LIST_ENTRY(account) link;
    uid_t uid;
    uint32_t connections;
    size_t held; /* for unfinished frames; their channels keep it up to date */
};

/* Start from zeros. */
struct quota {
    LIST_HEAD(, account) accounts;
    uint32_t connections;
};

/* Charges a connection to a uid. Returns its account, or NULL with the reason. */
struct account *quota_admit(struct quota *quota, const struct config *config, uid_t uid,
                            struct problem *problem);

/* The account is freed with its last connection. */
void quota_release(struct quota *quota, struct account *account);

/* The account that holds the most, if all together hold too much. Else NULL. */
const struct account *quota_find_hoarder(const struct quota *quota);
