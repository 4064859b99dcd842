#include "tests/load/sender.h"

#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/random.h>
#include <sys/socket.h>

#include "common/unix_socket.h"
#include "proto/names.h"

static void send_all(int fd, const void *bytes, size_t size)
{
    if (send(fd, bytes, size, MSG_NOSIGNAL) != (ssize_t)size)
        err(EXIT_FAILURE, "cannot send");
}

static void send_message(int fd, const Wl__AgentMessage *message)
{
    static uint8_t frame[FRAME_HEADER_SIZE + FRAME_MAX_SIZE];

    frame_pack(&message->base, frame);
    send_all(fd, frame, frame_size(&message->base));
}

/* Reads one reply. Returns the batch that it acknowledges, or 0. */
static uint64_t receive_reply(int fd)
{
    uint8_t bytes[KIB];

    if (recv(fd, bytes, FRAME_HEADER_SIZE, MSG_WAITALL) != FRAME_HEADER_SIZE)
        errx(EXIT_FAILURE, "collectord hung up");

    ssize_t size = recv(fd, bytes, MIN(frame_length(bytes), sizeof(bytes)), MSG_WAITALL);
    Wl__CollectorMessage *reply = wl__collector_message__unpack(NULL, MAX(size, 0), bytes);
    if (!reply)
        errx(EXIT_FAILURE, "cannot read a reply");
    if (reply->body_case == WL__COLLECTOR_MESSAGE__BODY_REFUSAL)
        errx(EXIT_FAILURE, "refused: %s", reply->refusal->reason);

    bool is_ack = reply->body_case == WL__COLLECTOR_MESSAGE__BODY_ACK;
    uint64_t committed = is_ack ? reply->ack->committed : 0;
    wl__collector_message__free_unpacked(reply, NULL);
    return committed;
}

ProtobufCBinaryData bytes_of(char *string)
{
    return (ProtobufCBinaryData){strlen(string), (uint8_t *)string};
}

struct sender sender_connect(const char *socket_path, uint8_t gpu, bool graph)
{
    Wl__AgentMessage message = WL__AGENT_MESSAGE__INIT;
    Wl__Hello hello = WL__HELLO__INIT;
    uint8_t token[TOKEN_SIZE];
    int fd = unix_socket_connect(socket_path, 0);

    if (fd < 0)
        errx(EXIT_FAILURE, "cannot connect to %s: %s", socket_path, strerror(-fd));
    if (getrandom(token, sizeof(token), 0) != sizeof(token))
        err(EXIT_FAILURE, "cannot make a token");
    hello.oldest_version = hello.newest_version = WIRE_VERSION;
    hello.token = (ProtobufCBinaryData){sizeof(token), token};
    hello.started_ns = wall_ns();
    hello.command = bytes_of("load");
    message.body_case = WL__AGENT_MESSAGE__BODY_HELLO;
    message.hello = &hello;
    send_all(fd, PREAMBLE_AGENT, PREAMBLE_SIZE);
    send_message(fd, &message);
    receive_reply(fd);
    return (struct sender){.fd = fd, .gpu = gpu, .graph = graph};
}

static void make_deltas(int64_t *values, size_t count)
{
    while (count-- > 1)
        values[count] -= values[count - 1];
}

static void take_reply(struct sender *sender)
{
    uint64_t committed = receive_reply(sender->fd);

    sender->committed = MAX(sender->committed, committed);
}

static void describe_origins(const struct sender *sender, Wl__Batch *batch)
{
    static uint8_t uuid[UUID_SIZE] = "load generator";
    static Wl__Device device = WL__DEVICE__INIT;
    static Wl__Device *devices[] = {&device};
    static uint64_t ones[SENDER_STREAMS] = {1, 1};
    static uint64_t streams[SENDER_STREAMS] = {7, 8};
    static uint64_t call_name;
    static Wl__Origins origins = WL__ORIGINS__INIT;
    static Wl__Callers callers = WL__CALLERS__INIT;

    uuid[UUID_SIZE - 1] = sender->gpu;
    device.uuid = (ProtobufCBinaryData){sizeof(uuid), uuid};
    origins.rows = SENDER_STREAMS;
    SET_COLUMN(origins, device, ones, SENDER_STREAMS);
    SET_COLUMN(origins, stream, streams, SENDER_STREAMS);
    SET_COLUMN(origins, thread_id, ones, SENDER_STREAMS);
    SET_COLUMN(origins, graph_id, ones, sender->graph ? SENDER_STREAMS : 0);
    call_name = batch->n_texts;
    callers.rows = 1;
    SET_COLUMN(callers, name, &call_name, 1);
    SET_COLUMN(callers, thread_id, ones, 1);
    SET_COLUMN(*batch, devices, devices, 1);
    batch->origins = &origins;
    batch->callers = &callers;
}

static void seal_and_send(struct sender *sender, Wl__Batch batch)
{
    uint64_t produced[CATEGORY_COUNT] = {
        [WL__CATEGORY__CATEGORY_KERNEL] = sender->kernels,
        [WL__CATEGORY__CATEGORY_API_CALL] = sender->graph ? 0 : sender->kernels,
    };
    Wl__AgentMessage message = WL__AGENT_MESSAGE__INIT;
    char byte;

    while (recv(sender->fd, &byte, 1, MSG_PEEK | MSG_DONTWAIT) >= 0)
        take_reply(sender);
    describe_origins(sender, &batch);
    SET_COLUMN(batch, produced, produced, CATEGORY_COUNT);
    batch.number = ++sender->sent;
    batch.time_ns = wall_ns();
    message.body_case = WL__AGENT_MESSAGE__BODY_BATCH;
    message.batch = &batch;
    send_message(sender->fd, &message);
}

static Wl__Spans make_spans(int64_t *start_ns, uint64_t *duration_ns, size_t rows)
{
    Wl__Spans spans = WL__SPANS__INIT;

    make_deltas(start_ns, rows);
    spans.rows = rows;
    SET_COLUMN(spans, start_ns, start_ns, rows);
    SET_COLUMN(spans, duration_ns, duration_ns, rows);
    return spans;
}

void sender_send(struct sender *sender, Wl__Batch batch, struct kernel_columns *columns)
{
    size_t rows = columns->rows;
    Wl__Spans spans = make_spans(columns->start_ns, columns->duration_ns, rows);
    Wl__Spans call_spans = make_spans(columns->call_ns, columns->call_duration_ns, rows);
    Wl__Work work = WL__WORK__INIT;
    Wl__Kernels kernels = WL__KERNELS__INIT;
    Wl__ApiCalls calls = WL__API_CALLS__INIT;

    make_deltas(columns->correlation_id, rows);
    make_deltas(columns->graph_node, rows);
    work.spans = &spans;
    SET_COLUMN(work, origin, columns->stream, rows);
    SET_COLUMN(work, correlation_id, columns->correlation_id, rows);
    SET_COLUMN(work, lead_ns, columns->lead_ns, rows);
    SET_COLUMN(work, graph_node, columns->graph_node, sender->graph ? rows : 0);
    kernels.work = &work;
    SET_COLUMN(kernels, shape, columns->shape, rows);
    calls.spans = &call_spans;
    SET_COLUMN(calls, correlation_id, columns->correlation_id, rows);
    batch.kernels = &kernels;
    batch.api_calls = sender->graph ? NULL : &calls;
    sender->kernels += rows;
    seal_and_send(sender, batch);
}

void sender_await_commit(struct sender *sender)
{
    while (sender->committed < sender->sent)
        take_reply(sender);
}
