/*
 * `exits STATUS`: eight threads launch kernels without end while the main thread, or a ninth,
 * exits.
 *
 * It uses the driver alone. Through the CUDA runtime such an exit crashes with no tracer at all,
 * since the runtime frees its state under the threads.
 */
#include <cuda.h>
#include <dlfcn.h>
#include <err.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#define THREADS 8
#define SET_UP_FAILED 255

#define NAME_OF(function) #function
/* cuda.h makes some names macros for a versioned symbol, so the name is expanded first. */
#define DRIVER(function) ((__typeof__(function) *)dlsym(driver, NAME_OF(function)))
#define CHECK(function, ...) check(DRIVER(function)(__VA_ARGS__), #function)

static const char ptx[] = ".version 7.0\n.target sm_75\n.address_size 64\n"
                          ".visible .entry before() { ret; }\n"
                          ".visible .entry during() { ret; }\n";

static void *driver;
static CUcontext context;
static CUfunction during;
static __typeof__(cuLaunchKernel) *launch;
static pthread_barrier_t all_launching;
static int status;

static void check(CUresult result, const char *function)
{
    if (result != CUDA_SUCCESS)
        errx(SET_UP_FAILED, "%s gave %d", function, result);
}

static void *launch_for_good(void *stream)
{
    CHECK(cuCtxSetCurrent, context);
    pthread_barrier_wait(&all_launching);
    for (;;)
        launch(during, 1, 1, 1, 1, 1, 1, 0, stream, NULL, NULL);
    return NULL;
}

static void *exit_here(void *unused)
{
    exit(status);
    return unused;
}

static void set_up(void)
{
    CUfunction before;
    CUmodule module;

    driver = dlopen("libcuda.so.1", RTLD_NOW);
    if (!driver)
        errx(SET_UP_FAILED, "%s", dlerror());
    launch = DRIVER(cuLaunchKernel);
    CHECK(cuInit, 0);
    CHECK(cuDevicePrimaryCtxRetain, &context, 0);
    CHECK(cuCtxSetCurrent, context);
    CHECK(cuModuleLoadData, &module, ptx);
    CHECK(cuModuleGetFunction, &before, module, "before");
    CHECK(cuModuleGetFunction, &during, module, "during");
    CHECK(cuLaunchKernel, before, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL);
    CHECK(cuStreamSynchronize, NULL);
}

int main(int argc, char **argv)
{
    pthread_t thread;

    status = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 0;
    set_up();
    pthread_barrier_init(&all_launching, NULL, THREADS + 1);
    for (int i = 0; i < THREADS; i++) {
        CUstream stream;

        CHECK(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING);
        pthread_create(&thread, NULL, launch_for_good, stream);
    }
    pthread_barrier_wait(&all_launching);
    usleep(1000 * (2 + status % 10));
    if (status % 2 && pthread_create(&thread, NULL, exit_here, NULL) == 0)
        pthread_join(thread, NULL);
    exit(status);
}
