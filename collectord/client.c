#include "collectord/client.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "collectord/client_state.h"
#include "collectord/levels.h"
#include "collectord/message.h"

static bool is_read(const struct client *client)
{
    return client->state < CONTROL_ASKED;
}

static void client_close(struct client *client)
{
    TAILQ_REMOVE(&client->clients->all, client, link);
    mailbox_post_goodbye(client->clients->mailbox, client->session);
    channel_close(client->channel);
    free(client->job);
    free(client);
}

void client_send_to_agent(struct client *client, Wl__CollectorMessage message)
{
    message.base = (ProtobufCMessage)PROTOBUF_C_MESSAGE_INIT(&wl__collector_message__descriptor);
    channel_send(client->channel, &message.base);
}

static void reply_and_close(struct client *client, const char *error)
{
    Wl__Reply reply = WL__REPLY__INIT;

    reply.error = (char *)error;
    channel_send(client->channel, &reply.base);
    client_close(client);
}

/* -EPROTO blames the client. Anything else is collectord's own trouble, and may pass. */
static void refuse(struct client *client, int error, const char *reason)
{
    Wl__Refusal refusal = WL__REFUSAL__INIT;

    if (client->state >= CONTROL_NEW) {
        reply_and_close(client, reason);
        return;
    }
    refusal.reason = (char *)reason;
    refusal.retry = error != -EPROTO;
    client_send_to_agent(client,
                         (Wl__CollectorMessage){.body_case = WL__COLLECTOR_MESSAGE__BODY_REFUSAL,
                                                .refusal = &refusal});
    problem_set(&client->session->refusal, error, "%s", reason);
    client_close(client);
}

static int read_hello(struct client *client, const Wl__Hello *hello, struct job *job,
                      struct problem *problem)
{
    int version = hello_check(hello, problem);

    if (version < 0)
        return version;
    client->version = version;
    client->state = AGENT_GREETED;
    if (hello->job.len > 0)
        client->job = strndup((const char *)hello->job.data, hello->job.len);
    job->type = JOB_HELLO;
    job->message = hello;
    return 0;
}

static int read_agent_message(struct client *client, const uint8_t *bytes, size_t size,
                              struct job *job, struct problem *problem)
{
    Wl__AgentMessage *message =
        message_unpack(&wl__agent_message__descriptor, bytes, size, &job->arena, problem);

    if (!message)
        return -EPROTO;
    if (client->state == AGENT_NEW) {
        if (message->body_case != WL__AGENT_MESSAGE__BODY_HELLO)
            return problem_set(problem, -EPROTO, "the first message is not a hello");
        return read_hello(client, message->hello, job, problem);
    }
    if (message->body_case != WL__AGENT_MESSAGE__BODY_BATCH)
        return problem_set(problem, -EPROTO, "a message after the hello is not a batch");
    job->type = JOB_BATCH;
    job->message = message->batch;
    return batch_check(message->batch, problem);
}

static struct job *job_new(struct session *session, enum job_type type)
{
    struct job *job = malloc(sizeof(*job));

    if (job)
        *job = (struct job){.type = type, .session = session, .arena.limit = UNPACKED_MAX_SIZE};
    return job;
}

static int take_agent_frame(struct client *client, const uint8_t *bytes, size_t size,
                            struct problem *problem)
{
    struct clients *clients = client->clients;
    struct job *job = job_new(client->session, JOB_BATCH);

    if (!job)
        return problem_set(problem, -ENOMEM, "collectord is out of memory");

    int error = read_agent_message(client, bytes, size, job, problem);
    if (error < 0) {
        job_free(job);
        return error;
    }
    mailbox_post(clients->mailbox, job);
    /* Reading resumes in this order after a pause, so the busiest client cannot starve the rest. */
    TAILQ_REMOVE(&clients->all, client, link);
    TAILQ_INSERT_TAIL(&clients->all, client, link);
    return 0;
}

static int answer_set(struct client *client, const Wl__SetRequest *request, struct problem *problem)
{
    Wl__Reply reply = WL__REPLY__INIT;
    int told = levels_set(client->clients, &client->session->peer, request, problem);

    if (told < 0)
        return told;
    reply.processes = told;
    channel_send(client->channel, &reply.base);
    client_close(client);
    return 0;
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
    case WL__REQUEST__BODY_STATUS:
        client->clients->report_status(client->clients, client->channel);
        client_close(client);
        return 0;
    default:
        return problem_set(problem, -EPROTO, "collectord %s does not know this request",
                           WARPLINE_VERSION);
    }
}

static int take_request(struct client *client, const uint8_t *bytes, size_t size,
                        struct problem *problem)
{
    struct arena arena = {.limit = UNPACKED_MAX_SIZE};
    const Wl__Request *request =
        message_unpack(&wl__request__descriptor, bytes, size, &arena, problem);
    int error = request ? answer(client, request, problem) : -EPROTO;

    arena_clear(&arena);
    return error;
}

static void on_frame(void *owner, const uint8_t *bytes, size_t size)
{
    struct client *client = owner;
    struct problem problem;

    if (!is_read(client))
        return;

    int error = client->state == CONTROL_NEW ? take_request(client, bytes, size, &problem)
                                             : take_agent_frame(client, bytes, size, &problem);
    if (error < 0)
        refuse(client, error, problem.message);
}

static void on_preamble(void *owner, const uint8_t preamble[PREAMBLE_SIZE])
{
    struct client *client = owner;

    if (memcmp(preamble, PREAMBLE_AGENT, PREAMBLE_SIZE) == 0)
        client->state = AGENT_NEW;
    else if (memcmp(preamble, PREAMBLE_CONTROL, PREAMBLE_SIZE) == 0)
        client->state = CONTROL_NEW;
    else
        refuse(client, -EPROTO, "this is not a Warpline protocol");
}

static void on_end(void *owner, const char *fault)
{
    if (fault)
        refuse(owner, -EPROTO, fault);
    else
        client_close(owner);
}

static void on_progress(uv_loop_t *loop)
{
    struct clients *clients = loop->data;

    clients->progress(clients);
}

static struct session *session_new(int fd, struct client *client)
{
    struct ucred credentials;
    socklen_t size = sizeof(credentials);

    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &credentials, &size) < 0)
        return NULL;

    struct session *session = malloc(sizeof(*session));
    if (session)
        *session = (struct session){.peer = {.uid = credentials.uid, .pid = credentials.pid},
                                    .owner = client};
    return session;
}

void clients_add(struct clients *clients, int fd)
{
    static const struct channel_handler handler = {on_preamble, on_frame, on_end, on_progress};
    struct client *client = malloc(sizeof(*client));
    struct session *session = client ? session_new(fd, client) : NULL;
    struct channel *channel = session ? channel_open(clients->loop, fd, &handler, client) : NULL;

    if (!session)
        close(fd);
    if (!channel) {
        free(session);
        free(client);
        return;
    }
    *client = (struct client){.clients = clients, .channel = channel, .session = session};
    TAILQ_INSERT_HEAD(&clients->all, client, link);
    channel_set_reading(channel, clients->reading);
}

void clients_set_reading(struct clients *clients, bool reading)
{
    struct client *client;

    if (reading == clients->reading)
        return;
    clients->reading = reading;
    TAILQ_FOREACH(client, &clients->all, link)
    channel_set_reading(client->channel, reading && is_read(client));
}

void clients_mark(struct clients *clients)
{
    struct client *client;

    clients->sync_asked = false;
    TAILQ_FOREACH(client, &clients->all, link)
    {
        channel_mark(client->channel);
        if (client->state == CONTROL_ASKED)
            client->state = CONTROL_MARKED;
    }
}

static void post_sync(struct client *client)
{
    struct job *job = job_new(client->session, JOB_SYNC);

    client->state = CONTROL_POSTED;
    if (job)
        mailbox_post(client->clients->mailbox, job);
    else
        refuse(client, -ENOMEM, "collectord is out of memory");
}

bool clients_pass_marks(struct clients *clients)
{
    struct client *client;
    struct client *next;

    TAILQ_FOREACH(client, &clients->all, link)
    {
        if (is_read(client) && !channel_reached_mark(client->channel))
            return false;
    }
    for (client = TAILQ_FIRST(&clients->all); client; client = next) {
        next = TAILQ_NEXT(client, link);
        if (client->state == CONTROL_MARKED)
            post_sync(client);
    }
    return true;
}

static void send_progress(struct client *client, uint64_t committed)
{
    Wl__Welcome welcome = WL__WELCOME__INIT;
    Wl__Ack ack = WL__ACK__INIT;

    if (client->state == AGENT_GREETED) {
        client->state = AGENT_WELCOMED;
        welcome.version = client->version;
        welcome.committed = committed;
        client_send_to_agent(
            client, (Wl__CollectorMessage){.body_case = WL__COLLECTOR_MESSAGE__BODY_WELCOME,
                                           .welcome = &welcome});
    }
    /* Also after a welcome, which may have been overtaken by the news of a commit. */
    if (committed > 0) {
        ack.committed = committed;
        client_send_to_agent(
            client,
            (Wl__CollectorMessage){.body_case = WL__COLLECTOR_MESSAGE__BODY_ACK, .ack = &ack});
    }
}

void clients_send_news(struct clients *clients)
{
    struct client *client;
    struct news news;

    while ((client = mailbox_take_news(clients->mailbox, &news))) {
        if (news.has_progress)
            send_progress(client, news.committed);
        if (news.synced)
            reply_and_close(client, "");
        else if (news.error < 0)
            refuse(client, news.error, news.problem.message);
    }
}

void clients_read_status(const struct clients *clients, struct clients_status *status)
{
    const struct client *client;

    *status = clients->counts;
    TAILQ_FOREACH(client, &clients->all, link)
    {
        status->connections++;
        status->agents += client->state == AGENT_GREETED || client->state == AGENT_WELCOMED;
    }
}

void clients_close(struct clients *clients)
{
    for (struct client *client = TAILQ_FIRST(&clients->all), *next; client; client = next) {
        next = TAILQ_NEXT(client, link);
        client_close(client);
    }
}
