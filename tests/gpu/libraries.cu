/*
 * Calls to cuBLAS and cuFFT, which launch kernels of their own choosing. Each is called once to
 * load it, then once and three times between marked times.
 */
#include <vector>

#include <cublas_v2.h>
#include <cufft.h>

#include "tests/gpu/support.cuh"

constexpr int SIDE = 256;
constexpr int ELEMENTS = SIDE * SIDE;

template <typename Call> static void repeat(const char *name, Call call)
{
    for (int calls : {1, 1, 3}) {
        for (int i = 0; i < calls; i++)
            call();
        finish();
        fact(name, now_ns());
    }
}

static float first_of(const float *device)
{
    float value;
    CHECK(cudaMemcpy(&value, device, sizeof(value), cudaMemcpyDeviceToHost));
    return value;
}

static void multiply(const float *ones, float *product)
{
    const float one = 1, zero = 0;
    cublasHandle_t blas;
    CHECK(cublasCreate(&blas));
    repeat("cublas_ns", [&] {
        CHECK(cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, SIDE, SIDE, SIDE, &one, ones, SIDE, ones,
                          SIDE, &zero, product, SIDE));
    });
    fact("cublas_result", lroundf(first_of(product)));
    CHECK(cublasDestroy(blas));
}

static void transform(float *ones, float *spectrum)
{
    cufftHandle plan;
    CHECK(cufftPlan1d(&plan, SIDE, CUFFT_C2C, 1));
    repeat("cufft_ns", [&] {
        CHECK(cufftExecC2C(plan, (cufftComplex *)ones, (cufftComplex *)spectrum, CUFFT_FORWARD));
    });
    fact("cufft_result", lroundf(first_of(spectrum)));
    CHECK(cufftDestroy(plan));
}

int main()
{
    std::vector<float> host(ELEMENTS, 1);
    float *ones = device_array<float>(ELEMENTS);
    float *result = device_array<float>(ELEMENTS);
    CHECK(cudaMemcpy(ones, host.data(), ELEMENTS * sizeof(float), cudaMemcpyHostToDevice));
    multiply(ones, result);
    CHECK(cudaMemset(result, 0, sizeof(float)));
    transform(ones, result);
    return 0;
}
