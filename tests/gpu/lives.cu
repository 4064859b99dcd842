/*
 * CUDA jobs that live or end awkwardly: `lives NAME [NUMBER]`.
 */
#include <cstring>
#include <thread>

#include <poll.h>
#include <unistd.h>

#include "tests/gpu/spin.cuh"
#include "tests/gpu/support.cuh"

/* Their header is a package of its own, which a toolkit may lack. */
extern "C" cudaError_t cudaProfilerStart();
extern "C" cudaError_t cudaProfilerStop();

__global__ void before()
{
}

__global__ void during()
{
}

__global__ void after()
{
}

static void launch(void (*kernel)(), int count, cudaStream_t stream = nullptr)
{
    for (int i = 0; i < count; i++)
        kernel<<<1, 1, 0, stream>>>();
}

static void exit_running(int)
{
    launch(before, 10);
    finish();
    spin<<<1, 1>>>(1500 * MS);
}

static void stuck(int seconds)
{
    cudaStream_t stream = new_stream();
    /* Loading a kernel waits for the GPU, so both are loaded first. */
    spin<<<1, 1, 0, stream>>>(0);
    launch(after, 1, stream);
    finish();
    fact("stuck_ns", now_ns());
    spin<<<1, 1, 0, stream>>>(seconds * 1000 * MS);
    launch(after, 500, stream);
    finish();
}

static void reset(int)
{
    launch(before, 10);
    finish();
    CHECK(cudaDeviceReset());
    launch(after, 20);
    finish();
}

static void short_threads(int count)
{
    for (int i = 0; i < count; i++)
        std::thread([] { launch(during, 3); }).join();
    finish();
}

/* The driver's own descriptors are spared: without them the job fails, traced or not. */
static void close_sockets(int)
{
    launch(before, 10);
    finish();
    usleep(300000);
    int closed = 0;
    for (int fd = 512; fd < 1024; fd++)
        closed += close(fd) == 0;
    fact("closed", closed);
    launch(after, 20);
    finish();
}

static void capture_window(int)
{
    cudaStream_t stream = new_stream();
    launch(before, 10, stream);
    finish();
    CHECK(cudaProfilerStart());
    cudaGraphExec_t graph = capture(stream, [&] { launch(during, 5, stream); });
    launch(during, 20, stream);
    CHECK(cudaGraphLaunch(graph, stream));
    finish();
    CHECK(cudaProfilerStop());
    launch(after, 30, stream);
    CHECK(cudaGraphLaunch(graph, stream));
    finish();
}

static void report_use()
{
    size_t free_bytes, total_bytes;
    long long pages = 0;
    timespec cpu;
    FILE *statm = fopen("/proc/self/statm", "r");

    CHECK(!statm || fscanf(statm, "%*d %lld", &pages) != 1);
    fclose(statm);
    CHECK(cudaMemGetInfo(&free_bytes, &total_bytes));
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &cpu);
    fact("host_bytes", pages * getpagesize());
    fact("device_bytes", (long long)(total_bytes - free_bytes));
    fact("cpu_ns", cpu.tv_sec * 1000 * MS + cpu.tv_nsec);
}

/* 240,000 graph kernels a second at an even pace, and what the process uses after each second. */
static void soak(int seconds)
{
    constexpr int NODES = 1000, REPLAYS_PER_SECOND = 240;
    CHECK(cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync));
    cudaStream_t stream = new_stream();
    cudaGraphExec_t graph = capture(stream, [&] { launch(during, NODES, stream); });
    long long began_ns = now_ns();

    for (long long replay = 1; replay <= seconds * REPLAYS_PER_SECOND; replay++) {
        CHECK(cudaGraphLaunch(graph, stream));
        long long early_ns = began_ns + replay * 1000 * MS / REPLAYS_PER_SECOND - now_ns();
        if (early_ns > 0)
            usleep(early_ns / 1000);
        if (replay % REPLAYS_PER_SECOND == 0)
            report_use();
    }
    finish();
    fact("kernels", (long long)seconds * REPLAYS_PER_SECOND * NODES);
}

/* Spends nearly all its time in graph calls, until its standard input ends. */
static void build_graphs(int)
{
    cudaStream_t stream = new_stream();
    pollfd input = {STDIN_FILENO, POLLIN, 0};

    launch(before, 1, stream);
    fact("ready", 1);
    while (poll(&input, 1, 0) == 0) {
        cudaGraphExec_t graph = capture(stream, [&] { launch(during, 20, stream); });
        CHECK(cudaGraphLaunch(graph, stream));
        CHECK(cudaGraphExecDestroy(graph));
    }
    launch(after, 1, stream);
    finish();
}

static const struct {
    const char *name;
    void (*run)(int number);
} lives[] = {
    {"exit_running", exit_running},
    {"stuck", stuck},
    {"reset", reset},
    {"short_threads", short_threads},
    {"close_sockets", close_sockets},
    {"capture_window", capture_window},
    {"soak", soak},
    {"build_graphs", build_graphs},
};

int main(int argc, char **argv)
{
    for (const auto &life : lives) {
        if (argc > 1 && strcmp(argv[1], life.name) == 0) {
            life.run(argc > 2 ? atoi(argv[2]) : 0);
            return 0;
        }
    }
    fprintf(stderr, "usage: lives NAME [NUMBER]\n");
    return 2;
}
