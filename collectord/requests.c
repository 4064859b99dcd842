#include "collectord/requests.h"

#include <errno.h>

#include "collectord/client_state.h"
#include "collectord/levels.h"
#include "collectord/message.h"

static int answer_set(struct client *client, const Wl__SetRequest *request, struct problem *problem)
{
    Wl__Reply reply = WL__REPLY__INIT;
    int told = levels_set(client->clients, &client->session->peer, request, problem);

    if (told < 0)
        return told;
    reply.processes = told;
    channel_send(client->channel, &reply.base);
    return 0;
}

static int answer_pull(struct client *client, const Wl__PullRequest *request,
                       struct problem *problem)
{
    struct clients *clients = client->clients;
    const struct pull_order order = {
        .db_path = clients->config->db_path,
        .asker = &client->session->peer,
        .request = request,
        .socket = channel_socket(client->channel),
        .patience_ns = frame_timeout_ns(clients->config),
    };

    return pulls_start(&clients->pulls, &order, problem);
}

static int answer(struct client *client, const Wl__Request *request, struct problem *problem)
{
    if (request->version < WIRE_OLDEST_VERSION)
        return problem_set(problem, -EPROTO, "wire version %u is older than collectord speaks (%d)",
                           request->version, WIRE_OLDEST_VERSION);
    switch (request->body_case) {
    case WL__REQUEST__BODY_SYNC:
        client->state = CONTROL_ASKED;
        client->clients->sync_asked = true;
        channel_set_reading(client->channel, false);
        return 0;
    case WL__REQUEST__BODY_SET:
        return answer_set(client, request->set, problem);
    case WL__REQUEST__BODY_PULL:
        return answer_pull(client, request->pull, problem);
    case WL__REQUEST__BODY_STATUS:
        client->clients->report_status(client->clients, client->channel);
        return 0;
    default:
        return problem_set(problem, -EPROTO, "collectord %s does not know this request",
                           WARPLINE_VERSION);
    }
}

int request_take(struct client *client, const uint8_t *bytes, size_t size, struct problem *problem)
{
    struct arena arena = {.limit = UNPACKED_MAX_SIZE};
    const Wl__Request *request =
        message_unpack(&wl__request__descriptor, bytes, size, &arena, problem);
    int error = request ? answer(client, request, problem) : -EPROTO;

    arena_clear(&arena);
    if (error == 0 && client->state != CONTROL_ASKED)
        client_close(client);
    return error;
}
