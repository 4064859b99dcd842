#include "collectord/pull.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "schema/database.h"
#include "schema/migrate.h"
#include "schema/slice.h"

struct pull {
    pthread_t thread;
    atomic_bool done;
    int socket;
    int patience_ms;
    const char *db_path;
    struct peer asker;
    struct slice_filter filter;
    char job[LABEL_MAX_SIZE + 1];
};

static int send_all(const struct pull *pull, const uint8_t *bytes, size_t size)
{
    struct pollfd room = {.fd = pull->socket, .events = POLLOUT};

    for (size_t done = 0; done < size;) {
        ssize_t sent = send(pull->socket, bytes + done, size - done, MSG_NOSIGNAL | MSG_DONTWAIT);

        if (sent >= 0)
            done += sent;
        else if (errno != EAGAIN || poll(&room, 1, pull->patience_ms) == 0)
            return -EPIPE;
    }
    return 0;
}

static int send_reply(const struct pull *pull, const Wl__Reply *reply)
{
    size_t size = frame_size(&reply->base);
    uint8_t *frame = malloc(size);

    if (!frame)
        return -ENOMEM;
    frame_pack(&reply->base, frame);

    int error = send_all(pull, frame, size);
    free(frame);
    return error;
}

static int send_piece(void *pull, const struct slice_piece *piece, struct problem *problem)
{
    Wl__Piece message = WL__PIECE__INIT;
    Wl__Reply reply = WL__REPLY__INIT;

    message.table = (char *)piece->table;
    message.types = (ProtobufCBinaryData){piece->values, (uint8_t *)piece->types};
    message.n_numbers = piece->values;
    message.numbers = (int64_t *)piece->numbers;
    message.bytes = (ProtobufCBinaryData){piece->size, (uint8_t *)piece->bytes};
    reply.piece = &message;

    int error = send_reply(pull, &reply);
    return error < 0 ? problem_set(problem, error, "%s", strerror(-error)) : 0;
}

static void *run(void *context)
{
    struct pull *pull = context;
    Wl__Reply reply = WL__REPLY__INIT;
    struct problem problem;
    sqlite3 *db;
    int error = database_open_reader(pull->db_path, &db, &problem);

    if (error == 0)
        error = slice_read(db, &pull->filter, send_piece, pull, &problem);
    sqlite3_close(db);
    if (error == -ESRCH)
        problem_set(&problem, error, "no process of yours (uid %u, %s%s) matches", pull->asker.uid,
                    pull->asker.container[0] ? "in " : "on the host", pull->asker.container);
    if (error < 0)
        reply.error = problem.message;
    if (error != -EPIPE)
        send_reply(pull, &reply);
    pull->done = true;
    shutdown(pull->socket, SHUT_RDWR);
    return NULL;
}

static void end_pull(struct pull **slot)
{
    shutdown((*slot)->socket, SHUT_RDWR);
    pthread_join((*slot)->thread, NULL);
    close((*slot)->socket);
    free(*slot);
    *slot = NULL;
}

static struct pull **find_slot(struct pulls *pulls, uid_t uid, struct problem *problem)
{
    struct pull **vacant = NULL;
    int own = 0;

    for (struct pull **slot = pulls->slots; slot < pulls->slots + PULLS_MAX; slot++) {
        if (*slot && (*slot)->done)
            end_pull(slot);
        if (*slot)
            own += (*slot)->asker.uid == uid;
        else
            vacant = slot;
    }
    if (vacant && own < PULLS_MAX_PER_UID)
        return vacant;
    problem_set(problem, 0, "too many pulls at once (the limit is %d, and %d a user); try again",
                PULLS_MAX, PULLS_MAX_PER_UID);
    return NULL;
}

static int check_order(const struct pull_order *order, struct problem *problem)
{
    if (!peer_is_placed(order->asker))
        return problem_set(problem, -EPERM, PEER_UNPLACED_REASON);
    if (order->request->schema_version != (uint32_t)warpline_schema.version)
        return problem_set(problem, -EPROTO,
                           "this warpline writes schema %u, and the database has schema %d",
                           order->request->schema_version, warpline_schema.version);
    if (strlen(order->request->job) > LABEL_MAX_SIZE)
        return problem_set(problem, -EPROTO, "a job's label has at most %zu bytes", LABEL_MAX_SIZE);
    return 0;
}

static void set_filter(struct pull *pull, const Wl__PullRequest *request)
{
    pull->filter = SLICE_EVERYTHING;
    if (!peer_is_host_root(&pull->asker)) {
        pull->filter.uid = pull->asker.uid;
        pull->filter.container = pull->asker.container;
    }
    if (*request->job)
        pull->filter.job = memcpy(pull->job, request->job, strlen(request->job) + 1);
    if (request->pid)
        pull->filter.pid = request->pid;
    if (request->one_gpu)
        pull->filter.gpu = request->gpu;
    pull->filter.since_ns = request->since_ns;
    if (request->until_ns)
        pull->filter.until_ns = request->until_ns;
}

/* Signals are the loop's. */
static int start_thread(struct pull *pull)
{
    sigset_t all, before;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);

    int error = pthread_create(&pull->thread, NULL, run, pull);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return -error;
}

static int launch(struct pull *pull, const struct pull_order *order)
{
    pull->patience_ms = MIN(order->patience_ns / NS_PER_MS, INT32_MAX);
    pull->db_path = order->db_path;
    pull->asker = *order->asker;
    set_filter(pull, order->request);
    pull->socket = fcntl(order->socket, F_DUPFD_CLOEXEC, 0);
    if (pull->socket < 0)
        return -errno;

    int error = start_thread(pull);
    if (error < 0)
        close(pull->socket);
    return error;
}

int pulls_start(struct pulls *pulls, const struct pull_order *order, struct problem *problem)
{
    int error = check_order(order, problem);

    if (error < 0)
        return error;

    struct pull **slot = find_slot(pulls, order->asker->uid, problem);
    if (!slot)
        return -EBUSY;

    struct pull *pull = calloc(1, sizeof(*pull));
    error = pull ? launch(pull, order) : -ENOMEM;
    if (error < 0) {
        free(pull);
        return problem_set(problem, error, "cannot start the pull: %s", strerror(-error));
    }
    *slot = pull;
    return 0;
}

void pulls_stop(struct pulls *pulls)
{
    for (size_t i = 0; i < PULLS_MAX; i++) {
        if (pulls->slots[i])
            end_pull(&pulls->slots[i]);
    }
}
