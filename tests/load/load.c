/*
 * Plays agents at full speed, with no GPU: load SOCKET PROCESSES KERNELS [graph]
 *
 * Each process sends KERNELS kernels, each with its launch call, and exits 0 once its last batch is
 * acknowledged. Kernel n has correlation id n, from 1. With `graph` there are no calls, and kernel
 * n is node n % SHAPES of launch n / SHAPES. Times follow the clock. As from CUPTI, a batch is in
 * order only within each stream.
 */
#include <err.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/hash.h"
#include "common/unix_socket.h"
#include "proto/agent.pb-c.h"
#include "proto/frame.h"
#include "proto/names.h"

#define BATCH_ROWS 4096
#define SHAPES 200
#define STREAMS 2
#define NAME_SIZE 64
#define LEAD_NS 20000

/* Points a table's column at an array. */
#define SET_COLUMN(table, column, values, count) \
    ((table).column = (values), (table).n_##column = (count))

struct player {
    int fd;
    bool graph;
    uint64_t sent;
    int64_t clock_ns;
    Wl__Batch batch;
};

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

static ProtobufCBinaryData bytes_of(char *string)
{
    return (ProtobufCBinaryData){strlen(string), (uint8_t *)string};
}

static int greet(const char *socket_path)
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
    return fd;
}

static void describe_shapes(Wl__Batch *batch)
{
    static char names[SHAPES][NAME_SIZE];
    static ProtobufCBinaryData texts[SHAPES + 1];
    static uint64_t positions[SHAPES];
    static Wl__Shapes shapes = WL__SHAPES__INIT;

    for (size_t i = 0; i < SHAPES; i++) {
        snprintf(names[i], NAME_SIZE, "_ZN4load11elementwiseILi%zuEfEEvPT0_i", i);
        texts[i] = bytes_of(names[i]);
        positions[i] = i + 1;
    }
    texts[SHAPES] = bytes_of("cudaLaunchKernel_v7000");
    shapes.rows = SHAPES;
    SET_COLUMN(shapes, name, positions, SHAPES);
    SET_COLUMN(shapes, grid_x, positions, SHAPES);
    SET_COLUMN(*batch, texts, texts, ARRAY_SIZE(texts));
    batch->shapes = &shapes;
}

static void describe_origins(Wl__Batch *batch, bool graph)
{
    static uint8_t uuid[UUID_SIZE] = "a load generator";
    static Wl__Device device = WL__DEVICE__INIT;
    static Wl__Device *devices[] = {&device};
    static uint64_t ones[STREAMS] = {1, 1};
    static uint64_t streams[STREAMS] = {7, 8};
    static uint64_t call_name = SHAPES + 1;
    static Wl__Origins origins = WL__ORIGINS__INIT;
    static Wl__Callers callers = WL__CALLERS__INIT;

    device.uuid = (ProtobufCBinaryData){sizeof(uuid), uuid};
    origins.rows = STREAMS;
    SET_COLUMN(origins, device, ones, STREAMS);
    SET_COLUMN(origins, stream, streams, STREAMS);
    SET_COLUMN(origins, thread_id, ones, STREAMS);
    SET_COLUMN(origins, graph_id, ones, graph ? STREAMS : 0);
    callers.rows = 1;
    SET_COLUMN(callers, name, &call_name, 1);
    SET_COLUMN(callers, thread_id, ones, 1);
    SET_COLUMN(*batch, devices, devices, 1);
    batch->origins = &origins;
    batch->callers = &callers;
}

struct columns {
    int64_t start_ns[BATCH_ROWS], correlation_id[BATCH_ROWS], node[BATCH_ROWS], lead_ns[BATCH_ROWS];
    uint64_t duration_ns[BATCH_ROWS], origin[BATCH_ROWS], shape[BATCH_ROWS];
};

static void make_deltas(int64_t *values, size_t count)
{
    while (count-- > 1)
        values[count] -= values[count - 1];
}

static void fill_columns(struct player *player, struct columns *columns, size_t rows)
{
    int64_t step_ns = MAX((wall_ns() - player->clock_ns) / BATCH_ROWS, 1);
    size_t row = 0;

    for (size_t stream = 0; stream < STREAMS; stream++) {
        for (size_t i = stream; i < rows; i += STREAMS, row++) {
            uint64_t n = player->sent + i + 1;

            columns->start_ns[row] = player->clock_ns + (int64_t)i * step_ns;
            columns->duration_ns[row] = 1000 + hash_mix(1, n) % 50000;
            columns->correlation_id[row] = player->graph ? n / SHAPES : n;
            columns->lead_ns[row] = LEAD_NS;
            columns->origin[row] = stream;
            columns->node[row] = n % SHAPES;
            columns->shape[row] = n % SHAPES;
        }
    }
    make_deltas(columns->start_ns, rows);
    make_deltas(columns->correlation_id, rows);
    make_deltas(columns->node, rows);
    player->clock_ns += (int64_t)rows * step_ns;
    player->sent += rows;
}

static void send_batch(struct player *player, size_t rows, bool last)
{
    static struct columns columns;
    static int64_t call_starts[BATCH_ROWS];
    uint64_t produced[CATEGORY_COUNT] = {0};
    Wl__AgentMessage message = WL__AGENT_MESSAGE__INIT;
    Wl__Spans spans = WL__SPANS__INIT;
    Wl__Work work = WL__WORK__INIT;
    Wl__Kernels kernels = WL__KERNELS__INIT;
    Wl__ApiCalls calls = WL__API_CALLS__INIT;

    fill_columns(player, &columns, rows);
    spans.rows = rows;
    SET_COLUMN(spans, start_ns, columns.start_ns, rows);
    SET_COLUMN(spans, duration_ns, columns.duration_ns, rows);
    work.spans = &spans;
    SET_COLUMN(work, origin, columns.origin, rows);
    SET_COLUMN(work, correlation_id, columns.correlation_id, rows);
    SET_COLUMN(work, lead_ns, columns.lead_ns, rows);
    SET_COLUMN(work, graph_node, columns.node, player->graph ? rows : 0);
    kernels.work = &work;
    SET_COLUMN(kernels, shape, columns.shape, rows);

    Wl__Spans call_spans = spans;
    memcpy(call_starts, columns.start_ns, sizeof(call_starts));
    call_starts[0] -= LEAD_NS;
    call_spans.start_ns = call_starts;
    calls.spans = &call_spans;
    SET_COLUMN(calls, correlation_id, columns.correlation_id, rows);

    player->batch.number++;
    Wl__Batch batch = player->batch;
    batch.time_ns = wall_ns();
    batch.last = last;
    batch.kernels = &kernels;
    batch.api_calls = player->graph ? NULL : &calls;
    produced[WL__CATEGORY__CATEGORY_KERNEL] = player->sent;
    produced[WL__CATEGORY__CATEGORY_API_CALL] = player->graph ? 0 : player->sent;
    SET_COLUMN(batch, produced, produced, CATEGORY_COUNT);
    message.body_case = WL__AGENT_MESSAGE__BODY_BATCH;
    message.batch = &batch;
    send_message(player->fd, &message);
}

static bool has_reply(int fd)
{
    char byte;

    return recv(fd, &byte, 1, MSG_PEEK | MSG_DONTWAIT) >= 0;
}

static void play(const char *socket_path, uint64_t kernels, bool graph)
{
    struct player player = {.fd = greet(socket_path), .graph = graph, .batch = WL__BATCH__INIT};

    player.clock_ns = wall_ns();
    describe_shapes(&player.batch);
    describe_origins(&player.batch, graph);
    while (kernels - player.sent > BATCH_ROWS) {
        send_batch(&player, BATCH_ROWS, false);
        while (has_reply(player.fd))
            receive_reply(player.fd);
    }
    send_batch(&player, kernels - player.sent, true);
    while (receive_reply(player.fd) != player.batch.number)
        ;
}

static uint64_t parse_count(const char *text)
{
    char *end;
    long long count = strtoll(text, &end, 10);

    if (*end != '\0' || count <= 0)
        errx(2, "not a count: %s", text);
    return count;
}

int main(int argc, char **argv)
{
    bool graph = argc == 5 && strcmp(argv[4], "graph") == 0;
    bool failed = false;
    int status;

    if (argc != 4 && !graph)
        errx(2, "usage: load SOCKET PROCESSES KERNELS [graph]");

    uint64_t kernels = parse_count(argv[3]);
    for (uint64_t left = parse_count(argv[2]); left > 0; left--) {
        pid_t child = fork();

        if (child < 0)
            err(EXIT_FAILURE, "cannot fork");
        if (child == 0) {
            play(argv[1], kernels, graph);
            return EXIT_SUCCESS;
        }
    }
    while (wait(&status) > 0)
        failed |= status != 0;
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
