/* The inside of a client, for the files that speak the protocols with client.c. */
#pragma once

#include "collectord/client.h"

#define FRAME_TIMEOUT_IN_HELLOS 2

enum client_state {
    CLIENT_NEW,
    AGENT_NEW,
    AGENT_GREETED, /* its hello is with the writer */
    AGENT_WELCOMED,
    CONTROL_NEW,
    /* From here on it has made its one request, and is not read. */
    CONTROL_ASKED,
    CONTROL_MARKED,
    CONTROL_POSTED
};

struct client {
    TAILQ_ENTRY(client) link;
    struct clients *clients;
    struct channel *channel;
    struct session *session;
    struct account *account;
    enum client_state state;
    bool known_to_writer; /* so the session is the writer's to free */
    uint32_t version;
    char *job; /* an agent's label, or NULL */
};

void client_send_to_agent(struct client *client, Wl__CollectorMessage message);
void client_close(struct client *client);

/* Whether it is an agent that has said hello. */
static inline bool client_is_agent(const struct client *client)
{
    return client->state == AGENT_GREETED || client->state == AGENT_WELCOMED;
}

/* The time to finish a frame, or to take more of a pull. */
static inline int64_t frame_timeout_ns(const struct config *config)
{
    return FRAME_TIMEOUT_IN_HELLOS * config->hello_timeout_ns;
}
