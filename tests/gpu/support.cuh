/*
 * What the CUDA programs share.
 *
 * A program tells its test what only it can know (addresses, thread ids, event times) in lines of
 * the form "fact NAME INTEGER". Any CUDA error ends it with status 1.
 */
#pragma once

#include <cstdio>
#include <cstdlib>
#include <ctime>

#include <cuda_runtime.h>

constexpr size_t KIB = 1024;
constexpr size_t MIB = 1024 * KIB;

/* Every CUDA library reports success as 0. */
#define CHECK(call) check((int)(call), #call, __FILE__, __LINE__)

inline void check(int status, const char *call, const char *file, int line)
{
    if (status != 0) {
        fprintf(stderr, "%s:%d: %s gave %d\n", file, line, call, status);
        exit(1);
    }
}

inline void fact(const char *name, long long value)
{
    printf("fact %s %lld\n", name, value);
    fflush(stdout);
}

inline long long now_ns()
{
    timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

/* Waits for all work, and checks that it was launched and ran. */
inline void finish()
{
    CHECK(cudaGetLastError());
    CHECK(cudaDeviceSynchronize());
}

template <typename T> T *device_array(size_t count)
{
    T *array;
    CHECK(cudaMalloc(&array, count * sizeof(T)));
    return array;
}

template <typename T> T *pinned_array(size_t count)
{
    T *array;
    CHECK(cudaMallocHost((void **)&array, count * sizeof(T)));
    return array;
}

inline cudaStream_t new_stream()
{
    cudaStream_t stream;
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return stream;
}

/* Makes a graph of the work that `enqueue` puts on the stream. */
template <typename Enqueue> cudaGraphExec_t capture(cudaStream_t stream, Enqueue enqueue)
{
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    enqueue();
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphInstantiate(&executable, graph));
    return executable;
}
