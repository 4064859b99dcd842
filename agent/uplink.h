/*
 * The connection to collectord. It never blocks, and connects again whenever it is broken.
 * All of it but uplink_abandon belongs to the pump's thread.
 */
#pragma once

#include "agent/outbox.h"

void uplink_init(const char *socket_path, struct outbox *outbox);

/* Connects if it is time to, reads replies, and sends as much of the outbox as the socket takes. */
void uplink_exchange(void);

/* Lets the next exchange connect without waiting its turn. */
void uplink_hurry(void);

bool uplink_is_connected(void);

/* Whether the socket is holding up bytes that are ready to go, or a welcome is due. */
bool uplink_is_busy(void);

/* Waits until an exchange could do something. */
void uplink_wait(int64_t timeout_ns);

/* In a forked child: closes its copy of the socket, so that the parent's end is noticed. */
void uplink_abandon(void);
