/*
 * Small CUDA jobs whose every record is known: `cases NAME...` runs the named ones in order.
 *
 * Each copy and allocation has a size of its own, so that a row can only come from one call.
 */
#include <cstring>
#include <thread>
#include <vector>

#include <sys/syscall.h>
#include <unistd.h>

#include <nvtx3/nvToolsExt.h>

#include "tests/gpu/spin.cuh"
#include "tests/gpu/support.cuh"

__global__ void empty_kernel()
{
}

__global__ void printf_kernel()
{
    printf("hello from block %d thread %d\n", blockIdx.x, threadIdx.x);
}

namespace shapes
{
template <typename T, int N> __global__ void reverse(T *values)
{
    __shared__ T tile[N];
    int i = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
    tile[i] = values[i];
    __syncthreads();
    values[i] = tile[N - 1 - i];
}
} // namespace shapes

__global__ void increment(int *value)
{
    atomicAdd(value, 1);
}

static void kernels()
{
    float *values = device_array<float>(64);
    empty_kernel<<<1, 1>>>();
    printf_kernel<<<2, 3>>>();
    shapes::reverse<float, 64><<<dim3(3, 5, 7), dim3(8, 4, 2), 512>>>(values);
    finish();

    cudaFuncAttributes attributes;
    CHECK(cudaFuncGetAttributes(&attributes, shapes::reverse<float, 64>));
    fact("reverse_registers", attributes.numRegs);
}

static void copies()
{
    std::vector<char> pageable(MIB, 1);
    char *pinned = pinned_array<char>(2 * MIB);
    char *device = device_array<char>(3 * MIB);
    char *kept = device_array<char>(4 * MIB);
    cudaStream_t stream = new_stream();

    CHECK(cudaMemcpy(device, pageable.data(), 100 * KIB, cudaMemcpyHostToDevice));
    finish();
    CHECK(cudaMemcpyAsync(device, pinned, 200 * KIB, cudaMemcpyHostToDevice, stream));
    CHECK(cudaMemcpyAsync(pinned, device, 300 * KIB, cudaMemcpyDeviceToHost, stream));
    CHECK(cudaStreamSynchronize(stream));
    CHECK(cudaMemcpy(pageable.data(), device, 400 * KIB, cudaMemcpyDeviceToHost));
    CHECK(cudaMemcpy(kept, device, 500 * KIB, cudaMemcpyDeviceToDevice));
    CHECK(cudaMemset(device, 0x5a, 600 * KIB));
    finish();

    fact("pinned", (long long)pinned);
    fact("device", (long long)device);
    fact("kept", (long long)kept);
    fact("freeing_ns", now_ns());
    CHECK(cudaFreeHost(pinned));
    CHECK(cudaFree(device));
    fact("freed_ns", now_ns());
}

static void peers()
{
    int linked;
    CHECK(cudaDeviceCanAccessPeer(&linked, 0, 1));
    fact("linked", linked);
    if (!linked)
        return;

    char *memory[2];
    for (int gpu = 0; gpu < 2; gpu++) {
        CHECK(cudaSetDevice(gpu));
        CHECK(cudaDeviceEnablePeerAccess(1 - gpu, 0));
        memory[gpu] = device_array<char>(MIB);
    }
    CHECK(cudaMemcpy(memory[1], memory[0], 100 * KIB, cudaMemcpyDefault));
    CHECK(cudaMemcpyPeer(memory[0], 0, memory[1], 1, 200 * KIB));
    finish();
    CHECK(cudaSetDevice(0));
    finish();
}

/* Run first, its outer range opens before CUDA starts. */
static void nvtx()
{
    nvtxRangePushA("outer");
    CHECK(cudaFree(nullptr));
    nvtxRangeId_t range = nvtxRangeStartA("it's a \"range\"");
    nvtxRangePushA("inner");
    empty_kernel<<<1, 1>>>();
    finish();
    nvtxMarkA("mark");
    nvtxRangePop();
    nvtxRangePop();
    nvtxRangeEnd(range);

    nvtxDomainHandle_t domain = nvtxDomainCreateA("loader");
    nvtxEventAttributes_t event = {};
    event.version = NVTX_VERSION;
    event.size = NVTX_EVENT_ATTRIB_STRUCT_SIZE;
    event.messageType = NVTX_MESSAGE_TYPE_ASCII;
    event.message.ascii = "in a domain";
    nvtxDomainRangePushEx(domain, &event);
    nvtxDomainRangePop(domain);
    nvtxRangePushA("left open");
}

/* The driver moves a page's neighbours with it, up to the 2 MiB block that this fills. */
static void managed()
{
    int *page;
    CHECK(cudaMallocManaged(&page, 2 * MIB));
    fact("managed", (long long)page);
    *(volatile int *)page = 41;
    increment<<<1, 1>>>(page);
    finish();
    fact("reading_ns", now_ns());
    fact("value", *(volatile int *)page);
    CHECK(cudaFree(page));
}

/* Worker n launches grids of n blocks on a stream of its own. */
static void threads()
{
    constexpr int WORKERS = 4, LAUNCHES = 250;
    long thread_ids[WORKERS];
    std::vector<std::thread> workers;
    for (int i = 0; i < WORKERS; i++) {
        workers.emplace_back([i, &thread_ids, stream = new_stream()] {
            thread_ids[i] = syscall(SYS_gettid);
            for (int launch = 0; launch < LAUNCHES; launch++)
                empty_kernel<<<i + 1, 32, 0, stream>>>();
            finish();
        });
    }
    for (int i = 0; i < WORKERS; i++) {
        workers[i].join();
        fact("worker", thread_ids[i]);
    }
}

static void graph()
{
    constexpr int REPLAYS = 5;
    int *device = device_array<int>(MIB / sizeof(int));
    char *pinned = pinned_array<char>(MIB);
    cudaStream_t stream = new_stream();

    cudaGraphExec_t executable = capture(stream, [&] {
        increment<<<2, 32, 0, stream>>>(device);
        increment<<<3, 32, 0, stream>>>(device);
        CHECK(cudaMemcpyAsync(pinned, device, MIB, cudaMemcpyDeviceToHost, stream));
    });
    for (int i = 0; i < REPLAYS; i++)
        CHECK(cudaGraphLaunch(executable, stream));
    empty_kernel<<<1, 1, 0, stream>>>();
    finish();
}

/*
 * The two events and the kernel between them are queued while a kernel of two blocks holds the
 * stream, so the events see no launch latency.
 */
static void timing()
{
    constexpr int ROUNDS = 5;
    cudaStream_t stream = new_stream();
    cudaEvent_t start, end;
    CHECK(cudaEventCreate(&start));
    CHECK(cudaEventCreate(&end));

    for (int round = 0; round < ROUNDS; round++) {
        spin<<<2, 1, 0, stream>>>(30 * MS);
        CHECK(cudaEventRecord(start, stream));
        spin<<<1, 1, 0, stream>>>(10 * MS);
        CHECK(cudaEventRecord(end, stream));
        finish();
        float elapsed_ms;
        CHECK(cudaEventElapsedTime(&elapsed_ms, start, end));
        fact("event_ns", (long long)((double)elapsed_ms * MS));
    }
}

/* Six seconds of kernels, with two seconds of them queued until the last is launched. */
static void busy()
{
    constexpr int LAUNCHES = 1500, QUEUED = 500;
    cudaStream_t stream = new_stream();
    cudaEvent_t finished[QUEUED];
    for (cudaEvent_t &event : finished)
        CHECK(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));

    int drains = 0;
    for (int i = 0; i < LAUNCHES; i++) {
        if (i >= QUEUED) {
            CHECK(cudaEventSynchronize(finished[i % QUEUED]));
            drains += cudaStreamQuery(stream) == cudaSuccess;
        }
        spin<<<1, 1, 0, stream>>>(4 * MS);
        CHECK(cudaEventRecord(finished[i % QUEUED], stream));
    }
    CHECK(cudaStreamSynchronize(stream));
    fact("drains", drains);
}

static const struct {
    const char *name;
    void (*run)();
} cases[] = {
    {"kernels", kernels}, {"copies", copies},   {"peers", peers},
    {"nvtx", nvtx},       {"managed", managed}, {"threads", threads},
    {"graph", graph},     {"timing", timing},   {"busy", busy},
};

static void run_case(const char *name)
{
    for (const auto &known : cases) {
        if (strcmp(name, known.name) == 0)
            return known.run();
    }
    fprintf(stderr, "cases: no case is named %s\n", name);
    exit(2);
}

int main(int argc, char **argv)
{
    fact("pid", getpid());
    fact("began_ns", now_ns());
    for (int i = 1; i < argc; i++)
        run_case(argv[i]);
    fact("ended_ns", now_ns());
    return 0;
}
