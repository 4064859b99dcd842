/*
 * The agent's entry points and its life in the job's process: start, fork and exit.
 *
 * The agent has two threads, the tracer's and the pump's. It installs no signal handler, and
 * whatever fails here leaves the job running untraced.
 */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "agent/bell.h"
#include "agent/buffers.h"
#include "agent/interpose.h"
#include "agent/lanes.h"
#include "agent/notes.h"
#include "agent/nvtx.h"
#include "agent/pump.h"
#include "agent/tracer.h"
#include "agent/uplink.h"

/* Counted from the start of exit. The last keeps the whole under the 2 s that is promised. */
#define EXIT_FLUSH_NS (800 * NS_PER_MS)
#define EXIT_DELIVERY_NS (1750 * NS_PER_MS)
#define EXIT_LIMIT_NS (1800 * NS_PER_MS)

EXPORTED int InitializeInjection(void);
EXPORTED int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_export_table);

struct worker {
    const char *name;
    void (*run)(void);
    atomic_bool running;
    struct bell ended;
};

static struct worker tracer_worker = {.name = "warpline-tracer", .run = tracer_run};
static struct worker pump_worker = {.name = "warpline-pump", .run = pump_run};

static struct settings settings;
static bool prepared;
static atomic_bool started, exiting;
static _Atomic pid_t traced_pid;
static void (*real_exit)(int status);

static void *worker_main(void *data)
{
    struct worker *worker = data;

    pthread_setname_np(pthread_self(), worker->name);
    worker->run();
    atomic_store(&worker->running, false);
    bell_ring(&worker->ended);
    return NULL;
}

/* The thread starts with every signal blocked, so that the job's signals go to the job's threads.
 */
static bool worker_start(struct worker *worker)
{
    sigset_t all, previous;
    pthread_t thread;

    atomic_store(&worker->running, true);
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    int error = pthread_create(&thread, NULL, worker_main, worker);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);

    if (error == 0)
        pthread_detach(thread);
    else
        atomic_store(&worker->running, false);
    return error == 0;
}

static bool worker_wait(struct worker *worker, int64_t deadline_ns)
{
    while (atomic_load(&worker->running) && monotonic_ns() < deadline_ns)
        bell_wait(&worker->ended, deadline_ns - monotonic_ns());
    return !atomic_load(&worker->running);
}

/* It takes no lock and only waits on the two threads, since _exit may come from a signal handler.
 */
static void finish(void)
{
    int saved_errno = errno;
    int64_t start_ns = monotonic_ns();

    if (getpid() != atomic_load(&traced_pid))
        return;
    if (!atomic_exchange(&exiting, true)) {
        lanes_set_open(false);
        tracer_finish();

        bool flushed = worker_wait(&tracer_worker, start_ns + EXIT_FLUSH_NS);
        pump_finish(start_ns + EXIT_DELIVERY_NS, flushed);
    }
    worker_wait(&pump_worker, start_ns + EXIT_LIMIT_NS);
    tracer_abandon();
    buffers_set_unreadable(true);
    errno = saved_errno;
}

/* Python's multiprocessing ends its children this way, which would lose their last records. */
static void finish_and_exit(int status)
{
    finish();
    real_exit(status);
}

static void watch_for_quick_exit(void)
{
    real_exit = dlsym(RTLD_DEFAULT, "_exit");
    interpose_imports(&(struct hook){"_exit", real_exit, finish_and_exit}, 1, true);
}

/* A child cannot use its parent's CUDA. If the parent had not started CUDA, the child still may. */
static void after_fork_in_child(void)
{
    int saved_errno = errno;

    lanes_reset();
    if (atomic_load(&started)) {
        lanes_set_open(false);
        tracer_abandon();
        uplink_abandon();
    }
    errno = saved_errno;
}

/* What NVTX needs, which may be called long before CUDA starts, or with no CUDA at all. */
static void prepare(void)
{
    prepared = settings_level() != WL__LEVEL__LEVEL_OFF && lanes_init() &&
               pthread_atfork(NULL, NULL, after_fork_in_child) == 0;
    if (prepared && settings_level() >= WL__LEVEL__LEVEL_CALLS)
        lanes_set_open(!settings_capture_on_request());
}

static bool is_prepared(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, prepare);
    return prepared;
}

static bool start(void)
{
    settings_read(&settings);
    if (pump_init(&settings) < 0 || !worker_start(&pump_worker))
        return false;
    atomic_store(&traced_pid, getpid());

    if (worker_start(&tracer_worker)) {
        tracer_init(&settings);
        nvtx_offer_agent();
    } else {
        lanes_set_open(false);
        note_diagnostic("cannot start a thread, so nothing is traced");
        note_gap_open(WL__LOSS_CAUSE__LOSS_CAUSE_AGENT_FULL);
    }
    /* After CUPTI is loaded, so that this handler runs before CUPTI's own. */
    if (atexit(finish) != 0)
        note_diagnostic("cannot register an exit handler, so the last records will be lost");
    if (settings.coexist)
        watch_for_quick_exit();
    return true;
}

int InitializeInjection(void)
{
    int saved_errno = errno;

    if (is_prepared() && !atomic_exchange(&started, true) && !start()) {
        lanes_set_open(false);
        note_log(VERBOSITY_WARN, "no memory or no thread to start with, so nothing is traced");
    }
    errno = saved_errno;
    return 1;
}

int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_export_table)
{
    int saved_errno = errno;
    bool attached = is_prepared() && nvtx_attach(get_export_table);

    errno = saved_errno;
    return attached;
}
