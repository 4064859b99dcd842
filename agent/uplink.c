#include "agent/uplink.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>

#include "agent/hello.h"
#include "agent/notes.h"
#include "agent/own_socket.h"
#include "agent/tracer.h"
#include "proto/frame.h"

#define RECONNECT_NS (250 * NS_PER_MS)
#define RECONNECT_AFTER_REFUSAL_NS (5 * NS_PER_S)
#define NEVER INT64_MAX

/* How long after connecting a welcome is awaited eagerly. */
#define WELCOME_DUE_NS NS_PER_S

#define REPLY_MAX_SIZE (4 * KIB)
#define GREETING_MAX_SIZE (8 * LABEL_MAX_SIZE)

enum uplink_state {
    UPLINK_DOWN,
    UPLINK_GREETED,
    UPLINK_WELCOMED,
};

static struct {
    const char *path;
    struct outbox *outbox;
    struct own_socket socket;
    enum uplink_state state;
    int64_t connect_at_ns, connected_at_ns;
    int logged_error;

    uint8_t greeting[GREETING_MAX_SIZE];
    size_t greeting_size;
    size_t sent; /* of outbox->unsent */
    uint8_t replies[REPLY_MAX_SIZE];
    size_t received;
} uplink = {.socket.fd = -1};

void uplink_init(const char *socket_path, struct outbox *outbox)
{
    Wl__AgentMessage message = WL__AGENT_MESSAGE__INIT;
    Wl__Hello hello;

    uplink.path = socket_path;
    uplink.outbox = outbox;

    hello_describe_process(&hello);
    message.body_case = WL__AGENT_MESSAGE__BODY_HELLO;
    message.hello = &hello;
    memcpy(uplink.greeting, PREAMBLE_AGENT, PREAMBLE_SIZE);
    frame_pack(&message.base, uplink.greeting + PREAMBLE_SIZE);
    uplink.greeting_size = PREAMBLE_SIZE + frame_size(&message.base);
}

static void disconnect(int64_t delay_ns)
{
    own_socket_close(&uplink.socket);
    uplink.state = UPLINK_DOWN;
    uplink.connect_at_ns = delay_ns == NEVER ? NEVER : monotonic_ns() + delay_ns;
}

static void fail(int error)
{
    char text[128];

    if (error != uplink.logged_error)
        note_log(VERBOSITY_WARN, "no connection to collectord at %s: %s", uplink.path,
                 strerror_r(error, text, sizeof(text)));
    uplink.logged_error = error;
    disconnect(RECONNECT_NS);
}

/* Returns the bytes taken. */
static size_t transmit(const uint8_t *bytes, size_t size)
{
    ssize_t sent = send(own_socket_fd(&uplink.socket), bytes, size, MSG_NOSIGNAL | MSG_DONTWAIT);

    if (sent < 0 && errno != EAGAIN)
        fail(errno);
    return sent < 0 ? 0 : sent;
}

static void connect_and_greet(void)
{
    int error = own_socket_connect(&uplink.socket, uplink.path);

    if (error < 0) {
        fail(-error);
        return;
    }
    uplink.state = UPLINK_GREETED;
    uplink.connected_at_ns = monotonic_ns();
    uplink.sent = uplink.received = 0;
    /* A new socket takes this much at once. If not, a refusal may be waiting to be read. */
    send(own_socket_fd(&uplink.socket), uplink.greeting, uplink.greeting_size,
         MSG_NOSIGNAL | MSG_DONTWAIT);
}

static void handle_welcome(const Wl__Welcome *welcome)
{
    if (uplink.state != UPLINK_GREETED || welcome->version < WIRE_OLDEST_VERSION ||
        welcome->version > WIRE_VERSION) {
        fail(EPROTO);
        return;
    }
    note_log(VERBOSITY_DEBUG, "connected to collectord at %s", uplink.path);
    uplink.state = UPLINK_WELCOMED;
    uplink.logged_error = 0;
    outbox_rewind(uplink.outbox, welcome->committed);
}

static void handle_refusal(const Wl__Refusal *refusal)
{
    note_log(VERBOSITY_WARN, "collectord refused this process: %s", refusal->reason);
    disconnect(refusal->retry ? RECONNECT_AFTER_REFUSAL_NS : NEVER);
    if (!refusal->retry)
        tracer_set_level(WL__LEVEL__LEVEL_OFF, 0);
}

static void handle_reply(const uint8_t *bytes, size_t size)
{
    Wl__CollectorMessage *reply = wl__collector_message__unpack(NULL, size, bytes);

    if (!reply) {
        fail(EPROTO);
        return;
    }
    switch (reply->body_case) {
    case WL__COLLECTOR_MESSAGE__BODY_WELCOME:
        handle_welcome(reply->welcome);
        break;
    case WL__COLLECTOR_MESSAGE__BODY_ACK:
        outbox_acknowledge(uplink.outbox, reply->ack->committed);
        break;
    case WL__COLLECTOR_MESSAGE__BODY_REFUSAL:
        handle_refusal(reply->refusal);
        break;
    case WL__COLLECTOR_MESSAGE__BODY_SET_LEVEL:
        tracer_set_level(reply->set_level->level, reply->set_level->duration_ns);
        break;
    default: /* from a newer collectord */
        break;
    }
    wl__collector_message__free_unpacked(reply, NULL);
}

static void handle_replies(void)
{
    while (uplink.state != UPLINK_DOWN && uplink.received >= FRAME_HEADER_SIZE) {
        size_t size = FRAME_HEADER_SIZE + (size_t)frame_length(uplink.replies);

        if (size > sizeof(uplink.replies))
            fail(EMSGSIZE);
        if (size > uplink.received)
            return;
        handle_reply(uplink.replies + FRAME_HEADER_SIZE, size - FRAME_HEADER_SIZE);
        uplink.received -= size;
        memmove(uplink.replies, uplink.replies + size, uplink.received);
    }
}

static void receive(void)
{
    ssize_t size = recv(own_socket_fd(&uplink.socket), uplink.replies + uplink.received,
                        sizeof(uplink.replies) - uplink.received, MSG_DONTWAIT);

    if (size > 0) {
        uplink.received += size;
        handle_replies();
    } else if (size == 0 || errno != EAGAIN) {
        fail(size == 0 ? ECONNRESET : errno);
    }
}

static void send_outbox(void)
{
    while (uplink.state == UPLINK_WELCOMED && uplink.outbox->unsent) {
        struct parcel *parcel = uplink.outbox->unsent;

        uplink.sent += transmit(parcel->frame + uplink.sent, parcel->size - uplink.sent);
        if (uplink.sent < parcel->size)
            return;
        uplink.outbox->unsent = parcel->next;
        uplink.sent = 0;
    }
}

void uplink_exchange(void)
{
    if (uplink.state != UPLINK_DOWN)
        receive();
    send_outbox();
    if (uplink.state == UPLINK_DOWN && monotonic_ns() >= uplink.connect_at_ns)
        connect_and_greet();
}

void uplink_hurry(void)
{
    if (uplink.connect_at_ns != NEVER)
        uplink.connect_at_ns = 0;
}

bool uplink_is_connected(void)
{
    return uplink.state != UPLINK_DOWN;
}

static bool has_unsent(void)
{
    return uplink.state == UPLINK_WELCOMED && uplink.outbox->unsent;
}

bool uplink_is_busy(void)
{
    return has_unsent() || (uplink.state == UPLINK_GREETED &&
                            monotonic_ns() - uplink.connected_at_ns < WELCOME_DUE_NS);
}

void uplink_wait(int64_t timeout_ns)
{
    struct pollfd wait = {
        .fd = own_socket_fd(&uplink.socket),
        .events = (short)(POLLIN | (has_unsent() ? POLLOUT : 0)),
    };

    if (wait.fd >= 0)
        poll(&wait, 1, (int)(timeout_ns / NS_PER_MS));
}

void uplink_abandon(void)
{
    own_socket_close(&uplink.socket);
}
