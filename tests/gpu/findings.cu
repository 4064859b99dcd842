/* `findings NAME`: a loop with one planted flaw for `warpline report advise` to find, or none. */
#include <cstring>
#include <vector>

#include "tests/gpu/spin.cuh"
#include "tests/gpu/support.cuh"

constexpr int STEPS = 50;
constexpr size_t INPUT_BYTES = 32 * MIB;
constexpr size_t MANAGED_BYTES = 8 * MIB;
constexpr size_t PAGE_BYTES = 4 * KIB;

__global__ void touch_pages(char *bytes)
{
    bytes[(blockIdx.x * blockDim.x + threadIdx.x) * PAGE_BYTES]++;
}

static void feed_from(const char *input)
{
    char *device = device_array<char>(INPUT_BYTES);
    cudaStream_t stream = new_stream();

    for (int step = 0; step < STEPS; step++) {
        CHECK(cudaMemcpyAsync(device, input, INPUT_BYTES, cudaMemcpyHostToDevice, stream));
        spin<<<1, 1, 0, stream>>>(2 * MS);
    }
}

static void clean()
{
    feed_from(pinned_array<char>(INPUT_BYTES));
}

static void pageable()
{
    std::vector<char> input(INPUT_BYTES, 1);

    feed_from(input.data());
}

static void synchronize()
{
    for (int step = 0; step < 100 * STEPS; step++) {
        spin<<<1, 1>>>(MS / 100);
        CHECK(cudaDeviceSynchronize());
    }
}

static void bounce()
{
    char *bytes;

    CHECK(cudaMallocManaged(&bytes, MANAGED_BYTES));
    for (int step = 0; step < STEPS; step++) {
        for (size_t at = 0; at < MANAGED_BYTES; at += PAGE_BYTES)
            bytes[at]++;
        touch_pages<<<MANAGED_BYTES / PAGE_BYTES / 256, 256>>>(bytes);
        CHECK(cudaDeviceSynchronize());
    }
}

static const struct {
    const char *name;
    void (*run)();
} loops[] = {
    {"clean", clean},
    {"pageable", pageable},
    {"synchronize", synchronize},
    {"bounce", bounce},
};

int main(int argc, char **argv)
{
    for (const auto &loop : loops) {
        if (argc == 2 && strcmp(argv[1], loop.name) == 0) {
            loop.run();
            finish();
            return 0;
        }
    }
    fprintf(stderr, "usage: findings clean|pageable|synchronize|bounce\n");
    return 2;
}
