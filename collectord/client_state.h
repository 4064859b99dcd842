/* The inside of a client, for the files that speak the protocols with client.c. */
#pragma once

#include "collectord/client.h"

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
    enum client_state state;
    uint32_t version;
    char *job; /* an agent's label, or NULL */
};

void client_send_to_agent(struct client *client, Wl__CollectorMessage message);
