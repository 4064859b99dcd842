/*
 * The workload of `make demo`: a small network in the shape of a training job. One stream uploads
 * each batch while another computes on the one before; then a graph serves the network, and the
 * CPU reads a histogram of its outputs from managed memory.
 */
#include <algorithm>
#include <vector>

#include <nvtx3/nvToolsExt.h>

#include "tests/gpu/support.cuh"

constexpr int BATCH = 512, WIDTH = 1024, TILE = 16, THREADS = 256;
constexpr int ACTIVATIONS = BATCH * WIDTH, WEIGHTS = WIDTH * WIDTH;
constexpr int STEPS = 8, REQUESTS = 10, BINS = 64;

namespace net
{
struct Relu {
    __device__ float operator()(float x) const
    {
        return fmaxf(x, 0);
    }
};

struct Sigmoid {
    __device__ float operator()(float x) const
    {
        return 1 / (1 + expf(-x));
    }
};

__device__ int element()
{
    return blockIdx.x * blockDim.x + threadIdx.x;
}

template <int Tile> __global__ void matmul(const float *input, const float *weights, float *output)
{
    __shared__ float left[Tile][Tile], right[Tile][Tile];
    int x = threadIdx.x, y = threadIdx.y;
    int row = blockIdx.y * Tile + y, column = blockIdx.x * Tile + x;
    float sum = 0;
    for (int base = 0; base < WIDTH; base += Tile) {
        left[y][x] = input[row * WIDTH + base + x];
        right[y][x] = weights[(base + y) * WIDTH + column];
        __syncthreads();
        for (int k = 0; k < Tile; k++)
            sum += left[y][k] * right[k][x];
        __syncthreads();
    }
    output[row * WIDTH + column] = sum;
}

template <typename Function> __global__ void activate(float *values)
{
    values[element()] = Function()(values[element()]);
}

__global__ void squared_error(const float *output, const float *target, float *loss)
{
    float error = output[element()] - target[element()];
    float sum = error * error / ACTIVATIONS;
    for (int offset = warpSize / 2; offset > 0; offset /= 2)
        sum += __shfl_down_sync(~0u, sum, offset);
    if (threadIdx.x % warpSize == 0)
        atomicAdd(loss, sum);
}

/* One step of gradient descent on the last layer. */
__global__ void sgd_update(float *weights, const float *hidden, const float *output,
                           const float *target)
{
    const float rate = 0.05f;
    int from = element() / WIDTH, to = element() % WIDTH;
    float gradient = 0;
    for (int row = 0; row < ACTIVATIONS; row += WIDTH)
        gradient += hidden[row + from] * (output[row + to] - target[row + to]);
    weights[element()] -= rate * gradient / BATCH;
}

__global__ void histogram(const float *values, unsigned *bins)
{
    atomicAdd(&bins[min((int)(values[element()] * BINS), BINS - 1)], 1);
}
} // namespace net

/* An NVTX range that lasts as long as its scope. */
struct Phase {
    explicit Phase(const char *name)
    {
        nvtxRangePushA(name);
    }
    ~Phase()
    {
        nvtxRangePop();
    }
};

struct Model {
    cudaStream_t compute = new_stream(), upload = new_stream();
    float *weights = device_array<float>(2 * WEIGHTS);
    float *batches = device_array<float>(2 * ACTIVATIONS);
    float *hidden = device_array<float>(ACTIVATIONS);
    float *output = device_array<float>(ACTIVATIONS);
    float *loss = device_array<float>(1);
    float *staging = pinned_array<float>(ACTIVATIONS);

    float *batch(int step) const
    {
        return batches + step % 2 * ACTIVATIONS;
    }
};

static void fill_randomly(float *values, int count, float low, float high)
{
    std::generate_n(values, count, [=] { return low + (high - low) * (float)drand48(); });
}

static void load_weights(const Model &model)
{
    Phase phase("load weights");
    std::vector<float> host(2 * WEIGHTS);
    fill_randomly(host.data(), 2 * WEIGHTS, -0.03f, 0.03f);
    CHECK(cudaMemcpy(model.weights, host.data(), host.size() * sizeof(float), cudaMemcpyDefault));
    finish();
}

static void upload_batch(const Model &model, int step)
{
    Phase phase("upload batch");
    CHECK(cudaMemcpyAsync(model.batch(step), model.staging, ACTIVATIONS * sizeof(float),
                          cudaMemcpyDefault, model.upload));
}

template <typename Function>
static void layer(cudaStream_t stream, const float *input, const float *weights, float *output)
{
    dim3 grid(WIDTH / TILE, BATCH / TILE), block(TILE, TILE);
    net::matmul<TILE><<<grid, block, 0, stream>>>(input, weights, output);
    net::activate<Function><<<ACTIVATIONS / THREADS, THREADS, 0, stream>>>(output);
}

static void forward(const Model &model, const float *input)
{
    Phase phase("forward");
    layer<net::Relu>(model.compute, input, model.weights, model.hidden);
    layer<net::Sigmoid>(model.compute, model.hidden, model.weights + WEIGHTS, model.output);
}

static void backward(const Model &model, const float *target)
{
    Phase phase("backward");
    CHECK(cudaMemsetAsync(model.loss, 0, sizeof(float), model.compute));
    net::squared_error<<<ACTIVATIONS / THREADS, THREADS, 0, model.compute>>>(model.output, target,
                                                                             model.loss);
    net::sgd_update<<<WEIGHTS / THREADS, THREADS, 0, model.compute>>>(
        model.weights + WEIGHTS, model.hidden, model.output, target);
}

/* The network learns to give back its input. Returns the loss. */
static float train_step(const Model &model, int step)
{
    Phase phase("train step");
    CHECK(cudaStreamSynchronize(model.upload));
    forward(model, model.batch(step));
    backward(model, model.batch(step));
    upload_batch(model, step + 1);
    float loss;
    CHECK(cudaMemcpyAsync(&loss, model.loss, sizeof(loss), cudaMemcpyDefault, model.compute));
    CHECK(cudaStreamSynchronize(model.compute));
    return loss;
}

static void serve(const Model &model)
{
    Phase phase("serve");
    finish();
    cudaGraphExec_t graph = capture(model.compute, [&] { forward(model, model.batch(0)); });
    for (int request = 0; request < REQUESTS; request++)
        CHECK(cudaGraphLaunch(graph, model.compute));
    CHECK(cudaMemcpyAsync(model.staging, model.output, ACTIVATIONS * sizeof(float),
                          cudaMemcpyDefault, model.compute));
    finish();
}

/* Returns the middle of the fullest bin. */
static float commonest_output(const Model &model)
{
    Phase phase("histogram");
    unsigned *bins;
    CHECK(cudaMallocManaged(&bins, 2 * MIB));
    std::fill_n(bins, BINS, 0);
    net::histogram<<<ACTIVATIONS / THREADS, THREADS, 0, model.compute>>>(model.output, bins);
    finish();
    long fullest = std::max_element(bins, bins + BINS) - bins;
    CHECK(cudaFree(bins));
    return (fullest + 0.5f) / BINS;
}

int main()
{
    Model model;
    load_weights(model);
    fill_randomly(model.staging, ACTIVATIONS, 0, 1);
    upload_batch(model, 0);
    float loss = 0;
    for (int step = 0; step < STEPS; step++)
        loss = train_step(model, step);
    serve(model);
    printf("trained %d steps to a loss of %.4f; served %d requests, most outputs near %.2f\n",
           STEPS, loss, REQUESTS, commonest_output(model));
    return 0;
}
