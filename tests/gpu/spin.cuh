/* A kernel that takes a set time, and never longer. */
#pragma once

constexpr long long MS = 1000000;

__device__ long long gpu_time_ns()
{
    long long time;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
    return time;
}

/* The limit on cycles ends it within about ten seconds even if the timer stands still. */
__global__ void spin(long long duration_ns)
{
    const long long max_cycles = 15000000000;
    long long first_cycle = clock64();
    long long end = gpu_time_ns() + duration_ns;
    while (gpu_time_ns() < end && clock64() - first_cycle < max_cycles) {
    }
}
