/*
 * The launch-bound workloads: `launches SOCKET`. workers.py has the protocol.
 * With no socket it launches one kernel and exits, which is the start-up workload.
 */
#include <cstring>
#include <thread>
#include <vector>

#include <sched.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "tests/gpu/support.cuh"

constexpr int LAUNCHES_PER_ROUND = 64000;
constexpr int THREADS_MAX = 8;

__global__ void bench_empty()
{
}

/* Every contender's threads get the same cores, since cores differ. */
static void launch_from(int core, cudaStream_t stream, int count)
{
    cpu_set_t cores;
    CPU_ZERO(&cores);
    CPU_SET(core % sysconf(_SC_NPROCESSORS_ONLN), &cores);
    sched_setaffinity(0, sizeof(cores), &cores);

    for (int i = 0; i < count; i++)
        bench_empty<<<1, 1, 0, stream>>>();
    CHECK(cudaStreamSynchronize(stream));
}

static long long play_round(const cudaStream_t *streams, int thread_count)
{
    std::vector<std::thread> threads;
    long long began_ns = now_ns();

    for (int i = 0; i < thread_count; i++)
        threads.emplace_back(launch_from, 2 + i, streams[i], LAUNCHES_PER_ROUND / thread_count);
    for (std::thread &thread : threads)
        thread.join();
    return now_ns() - began_ns;
}

static void serve(const char *path)
{
    sockaddr_un address = {AF_UNIX, {}};
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    cudaStream_t streams[THREADS_MAX];
    char workload[64];

    for (cudaStream_t &stream : streams)
        stream = new_stream();
    strncpy(address.sun_path, path, sizeof(address.sun_path) - 1);
    CHECK(connect(fd, (sockaddr *)&address, sizeof(address)));

    FILE *orders = fdopen(fd, "r");
    while (fgets(workload, sizeof(workload), orders)) {
        int thread_count = strcmp(workload, "launch8\n") == 0 ? THREADS_MAX : 1;
        dprintf(fd, "%lld %d 0\n", play_round(streams, thread_count), LAUNCHES_PER_ROUND);
    }
}

int main(int argc, char **argv)
{
    if (argc > 1)
        serve(argv[1]);
    else
        bench_empty<<<1, 1>>>();
    finish();
    return 0;
}
