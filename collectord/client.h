/*
 * The two protocols of the socket, as the event loop speaks them. A client's checked messages
 * become jobs for the writer, and the writer's news becomes replies.
 *
 * A client that breaks a rule is told why and dropped. Whatever it sent before still counts.
 */
#pragma once

#include "collectord/channel.h"
#include "collectord/config.h"
#include "collectord/mailbox.h"
#include "collectord/pull.h"
#include "collectord/quota.h"
#include "collectord/status.h"

struct client;

/* A loop's clients. The loop's `data` must point here. */
struct clients {
    uv_loop_t *loop;
    const struct config *config;
    struct mailbox *mailbox;
    void (*progress)(struct clients *clients); /* called after any of them was read */
    /* Sends the Reply to a StatusRequest. The channel is closed afterwards. */
    void (*report_status)(struct clients *clients, struct channel *channel);
    TAILQ_HEAD(, client) all;
    struct quota quota;
    struct pulls pulls;
    struct clients_status counts; /* without what the clients in `all` add */
    bool reading;
    bool sync_asked; /* by a client that clients_mark has not yet seen */
};

/* Takes over an accepted socket. Past a limit on connections, it is told so and closed. */
void clients_add(struct clients *clients, int fd);

/* Pauses or resumes the agents. Requests are always read. */
void clients_set_reading(struct clients *clients, bool reading);

/* Notes how far each client has written. That is what the syncs asked for so far must cover. */
void clients_mark(struct clients *clients);

/* If every mark has been reached, passes those syncs to the writer and returns true. */
bool clients_pass_marks(struct clients *clients);

/* Sends each client what the writer has told it. */
void clients_send_news(struct clients *clients);

void clients_read_status(const struct clients *clients, struct clients_status *status);

void clients_close(struct clients *clients);
