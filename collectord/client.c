#include "collectord/client.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "collectord/client_state.h"
#include "collectord/message.h"
#include "collectord/requests.h"

static bool is_read(const struct client *client)
{
    return client->state < CONTROL_ASKED;
}

/* A request adds next to nothing to the writer's queue, so it need not wait for room there. */
static void update_reading(struct client *client)
{
    bool is_agent = client->state >= AGENT_NEW && client->state < CONTROL_NEW;

    channel_set_reading(client->channel, is_agent ? client->clients->reading : is_read(client));
}

void client_close(struct client *client)
{
    struct clients *clients = client->clients;

    TAILQ_REMOVE(&clients->all, client, link);
    if (client->known_to_writer)
        mailbox_post_goodbye(clients->mailbox, client->session);
    else
        free(client->session);
    clients->counts.bytes_received += channel_received(client->channel);
    channel_close(client->channel);
    quota_release(&clients->quota, client->account);
    free(client->job);
    free(client);
}

static void post(struct client *client, struct job *job)
{
    client->known_to_writer = true;
    mailbox_post(client->clients->mailbox, job);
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
    client->clients->counts.refused++;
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
    post(client, job);
    /* Reading resumes in this order after a pause, so the busiest client cannot starve the rest. */
    TAILQ_REMOVE(&clients->all, client, link);
    TAILQ_INSERT_TAIL(&clients->all, client, link);
    return 0;
}

static void on_frame(void *owner, const uint8_t *bytes, size_t size)
{
    struct client *client = owner;
    struct problem problem;

    if (!is_read(client))
        return;

    int error = client->state == CONTROL_NEW ? request_take(client, bytes, size, &problem)
                                             : take_agent_frame(client, bytes, size, &problem);
    if (error < 0)
        refuse(client, error, problem.message);
}

static void on_preamble(void *owner, const uint8_t preamble[PREAMBLE_SIZE])
{
    struct client *client = owner;

    if (memcmp(preamble, PREAMBLE_AGENT, PREAMBLE_SIZE) == 0) {
        client->state = AGENT_NEW;
        update_reading(client);
    } else if (memcmp(preamble, PREAMBLE_CONTROL, PREAMBLE_SIZE) == 0) {
        client->state = CONTROL_NEW;
    } else {
        refuse(client, -EPROTO, "this is not a Warpline protocol");
    }
}

static void on_end(void *owner, int error, const struct problem *fault)
{
    if (error < 0)
        refuse(owner, error, fault->message);
    else
        client_close(owner);
}

static struct client *find_largest(const struct clients *clients, const struct account *account)
{
    struct client *largest = NULL;
    struct client *client;

    TAILQ_FOREACH(client, &clients->all, link)
    {
        /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it does not follow TAILQ_REMOVE */
        if (client->account == account &&
            (!largest || channel_held(client->channel) > channel_held(largest->channel)))
            largest = client;
    }
    return largest;
}

/* The uid that holds the most pays, not the client whose read happened to cross the limit. */
static void on_progress(uv_loop_t *loop)
{
    struct clients *clients = loop->data;
    const struct account *hoarder;
    struct problem problem;

    while ((hoarder = quota_find_hoarder(&clients->quota))) {
        problem_set(&problem, 0, "unfinished frames hold over %zu MiB, and this is the largest",
                    UNFINISHED_MAX_SIZE / MIB);
        refuse(find_largest(clients, hoarder), -ENOBUFS, problem.message);
    }
    clients->progress(clients);
}

/* Its protocol is not known yet, but a refusal reads the same in both. */
static void turn_away(struct clients *clients, int fd, const char *reason)
{
    Wl__Refusal refusal = WL__REFUSAL__INIT;
    Wl__Reply reply = WL__REPLY__INIT;

    refusal.reason = (char *)reason;
    refusal.retry = true;
    reply.refusal = &refusal;
    channel_send_on(fd, &reply.base);
    close(fd);
    clients->counts.refused++;
}

/* Takes over `fd`, also on failure. */
static bool client_open(struct clients *clients, int fd, const struct peer *peer,
                        struct account *account)
{
    static const struct channel_handler handler = {on_preamble, on_frame, on_end, on_progress};
    const struct channel_terms terms = {clients->config->hello_timeout_ns,
                                        frame_timeout_ns(clients->config), &account->held};
    struct client *client = malloc(sizeof(*client));
    struct session *session = client ? malloc(sizeof(*session)) : NULL;
    struct channel *channel =
        session ? channel_open(clients->loop, fd, &handler, client, terms) : NULL;

    if (!session)
        turn_away(clients, fd, "collectord is out of memory");
    if (!channel) {
        free(session);
        free(client);
        return false;
    }
    *session = (struct session){.peer = *peer, .owner = client};
    *client = (struct client){
        .clients = clients, .channel = channel, .session = session, .account = account};
    peer_place(&session->peer, fd);
    TAILQ_INSERT_HEAD(&clients->all, client, link);
    update_reading(client);
    return true;
}

void clients_add(struct clients *clients, int fd)
{
    struct problem problem = {"the kernel does not say who you are"};
    struct account *account = NULL;
    struct peer peer;

    if (peer_read_credentials(&peer, fd) == 0)
        account = quota_admit(&clients->quota, clients->config, peer.uid, &problem);
    if (!account)
        turn_away(clients, fd, problem.message);
    else if (client_open(clients, fd, &peer, account))
        clients->counts.accepted++;
    else
        quota_release(&clients->quota, account);
}

void clients_set_reading(struct clients *clients, bool reading)
{
    struct client *client;

    if (reading == clients->reading)
        return;
    clients->reading = reading;
    TAILQ_FOREACH(client, &clients->all, link)
    update_reading(client);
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
        post(client, job);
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
        status->agents += client_is_agent(client);
        status->bytes_received += channel_received(client->channel);
    }
}

void clients_close(struct clients *clients)
{
    pulls_stop(&clients->pulls);
    for (struct client *client = TAILQ_FIRST(&clients->all), *next; client; client = next) {
        next = TAILQ_NEXT(client, link);
        client_close(client);
    }
}
