#include "collectord/server.h"

#include <err.h>
#include <errno.h>
#include <sys/socket.h>

#include "collectord/client.h"
#include "collectord/listener.h"
#include "collectord/monitor.h"
#include "collectord/sampler.h"
#include "collectord/systemd.h"
#include "collectord/writer.h"

/* How long to leave connections in the backlog when there is no descriptor for them. */
#define ACCEPT_RETRY_MS 100
/* How long to leave them there for NVML's first round, which gives the GPUs their numbers. */
#define FIRST_SAMPLES_WAIT_MS 2000

static const int stop_signals[] = {SIGTERM, SIGINT};

enum barrier {
    BARRIER_NONE,
    BARRIER_SYNC,
    BARRIER_STOP,
    BARRIER_STOPPED
};

struct server {
    struct clients clients; /* first, so that each leads to the other */
    const struct config *config;
    struct listener listener;
    struct monitor monitor;
    struct sampler *sampler;
    bool awaits_samples;
    uv_loop_t loop;
    uv_poll_t backlog;
    uv_timer_t accept_retry;
    uv_async_t wake;
    uv_signal_t signals[ARRAY_SIZE(stop_signals)];
    enum barrier barrier;
};

static struct server *server_of(void *handle)
{
    return ((uv_handle_t *)handle)->loop->data;
}

static void on_backlog(uv_poll_t *backlog, int status, int events);

static void start_accepting(struct server *server)
{
    server->awaits_samples = false;
    uv_timer_stop(&server->accept_retry);
    uv_poll_start(&server->backlog, UV_READABLE, on_backlog);
}

static void on_accept_retry(uv_timer_t *timer)
{
    start_accepting(server_of(timer));
}

static void accept_all(struct server *server)
{
    for (int i = 0; i <= SOMAXCONN; i++) {
        int fd = accept4(server->listener.fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);

        if (fd >= 0) {
            clients_add(&server->clients, fd);
        } else if (errno == EAGAIN) {
            return;
        } else if (errno != EINTR && errno != ECONNABORTED) {
            uv_poll_stop(&server->backlog);
            uv_timer_start(&server->accept_retry, on_accept_retry, ACCEPT_RETRY_MS, 0);
            return;
        }
    }
}

static void on_backlog(uv_poll_t *backlog, UNUSED int status, UNUSED int events)
{
    accept_all(server_of(backlog));
}

static void raise_barrier(struct server *server, enum barrier barrier)
{
    accept_all(server);
    clients_mark(&server->clients);
    server->barrier = barrier;
}

static void advance(struct clients *clients)
{
    struct server *server = (struct server *)clients;

    if (server->barrier == BARRIER_SYNC && clients_pass_marks(clients))
        server->barrier = BARRIER_NONE;
    if (server->barrier == BARRIER_NONE && clients->sync_asked) {
        raise_barrier(server, BARRIER_SYNC);
        if (clients_pass_marks(clients))
            server->barrier = BARRIER_NONE;
    }
    if (server->barrier == BARRIER_STOP && clients_pass_marks(clients)) {
        server->barrier = BARRIER_STOPPED;
        uv_stop(&server->loop);
    }
    clients_set_reading(clients,
                        server->barrier != BARRIER_STOPPED && !mailbox_is_full(clients->mailbox));
}

static void on_signal(uv_signal_t *signal, UNUSED int number)
{
    struct server *server = server_of(signal);

    if (server->barrier >= BARRIER_STOP)
        return;
    systemd_notify("STOPPING=1");
    raise_barrier(server, BARRIER_STOP);
    advance(&server->clients);
}

static void on_wake(uv_async_t *wake)
{
    struct server *server = server_of(wake);

    if (server->awaits_samples && !sampler_is_starting(server->sampler))
        start_accepting(server);
    clients_send_news(&server->clients);
    advance(&server->clients);
}

static void report_status(struct clients *clients, struct channel *channel)
{
    monitor_report(&((struct server *)clients)->monitor, channel);
}

static void wake_loop(void *wake)
{
    uv_async_send(wake);
}

static int open_handles(struct server *server)
{
    int error = uv_async_init(&server->loop, &server->wake, on_wake);

    if (error == 0)
        error = uv_timer_init(&server->loop, &server->accept_retry);
    if (error == 0)
        error = uv_poll_init(&server->loop, &server->backlog, server->listener.fd);
    for (size_t i = 0; error == 0 && i < ARRAY_SIZE(stop_signals); i++) {
        error = uv_signal_init(&server->loop, &server->signals[i]);
        if (error == 0)
            error = uv_signal_start(&server->signals[i], on_signal, stop_signals[i]);
    }
    return error;
}

static void close_handle(uv_handle_t *handle, UNUSED void *context)
{
    if (!uv_is_closing(handle))
        uv_close(handle, NULL);
}

/* They get through only while the loop runs, so neither start-up nor the last commit is cut short.
 */
static void mask_stop_signals(int how)
{
    sigset_t set;

    sigemptyset(&set);
    for (size_t i = 0; i < ARRAY_SIZE(stop_signals); i++)
        sigaddset(&set, stop_signals[i]);
    pthread_sigmask(how, &set, NULL);
}

/* A collectord that cannot sample still records. */
static void start_sampling(struct server *server)
{
    struct problem problem;

    if (server->config->nvml && sampler_start(server->clients.mailbox, wake_loop, &server->wake,
                                              &server->sampler, &problem) < 0)
        warnx("%s", problem.message);
    server->monitor.sampler = server->sampler;
    server->awaits_samples = server->sampler != NULL;
    uv_update_time(&server->loop);
    uv_timer_start(&server->accept_retry, on_accept_retry,
                   server->awaits_samples ? FIRST_SAMPLES_WAIT_MS : 0, 0);
}

static int serve(struct server *server, struct store *store, struct problem *problem)
{
    struct writer *writer = NULL;
    int error = monitor_open(&server->monitor, &server->clients, problem);

    if (error == 0)
        error = listener_listen(&server->listener, problem);
    if (error == 0)
        error = writer_start(store, server->clients.mailbox, &writer, problem);
    if (error < 0)
        return error;
    start_sampling(server);
    monitor_announce(&server->monitor);
    mask_stop_signals(SIG_UNBLOCK);
    uv_run(&server->loop, UV_RUN_DEFAULT);
    mask_stop_signals(SIG_BLOCK);
    sampler_stop(server->sampler);
    error = writer_stop(writer, problem);
    clients_send_news(&server->clients);
    /* The writer never sees these goodbyes, so processes that are still alive stay running. */
    clients_close(&server->clients);
    return error;
}

static int run_loop(struct server *server, struct store *store, struct problem *problem)
{
    int error = uv_loop_init(&server->loop);

    if (error < 0)
        return problem_set(problem, error, "cannot make an event loop: %s", uv_strerror(error));
    server->loop.data = server;
    server->clients = (struct clients){
        .loop = &server->loop,
        .config = server->config,
        .mailbox = mailbox_new(wake_loop, &server->wake),
        .progress = advance,
        .report_status = report_status,
        .reading = true,
    };
    TAILQ_INIT(&server->clients.all);
    error = server->clients.mailbox ? open_handles(server) : UV_ENOMEM;
    if (error < 0)
        problem_set(problem, error, "cannot set up the event loop: %s", uv_strerror(error));
    else
        error = serve(server, store, problem);
    monitor_close(&server->monitor);
    mailbox_free(server->clients.mailbox);
    uv_walk(&server->loop, close_handle, NULL);
    uv_run(&server->loop, UV_RUN_DEFAULT);
    uv_loop_close(&server->loop);
    return error;
}

int server_run(const struct config *config, struct problem *problem)
{
    struct server server = {.config = config};
    struct store *store = NULL;

    mask_stop_signals(SIG_BLOCK);

    int error = listener_bind(&server.listener, config->socket_path, problem);
    if (error < 0)
        return error;
    error = store_open(config, &store, problem);
    if (error == 0)
        error = run_loop(&server, store, problem);
    listener_close(&server.listener);
    store_close(store);
    return error;
}
