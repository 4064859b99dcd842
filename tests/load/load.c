/*
 * Plays agents at full speed, with no GPU: load SOCKET PROCESSES KERNELS [graph]
 *
 * Each process sends KERNELS kernels, each with its launch call, and exits 0 once its last batch is
 * acknowledged. Kernel n has correlation id n, from 1. With `graph` there are no calls, and kernel
 * n is node n % SHAPES of launch n / SHAPES. Times follow the clock. As from CUPTI, a batch is in
 * order only within each stream.
 */
#include <err.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/hash.h"
#include "tests/load/sender.h"

#define BATCH_ROWS 4096
#define SHAPES 200
#define NAME_SIZE 64
#define LEAD_NS 20000

static void describe_shapes(Wl__Batch *batch)
{
    static char names[SHAPES][NAME_SIZE];
    static ProtobufCBinaryData texts[SHAPES + 1];
    static uint64_t positions[SHAPES];
    static Wl__Shapes shapes = WL__SHAPES__INIT;

    for (size_t i = 0; i < SHAPES; i++) {
        snprintf(names[i], NAME_SIZE, "_ZN4load11elementwiseILi%zuEfEEvPT0_i", i);
        texts[i] = bytes_of(names[i]);
        positions[i] = i + 1;
    }
    texts[SHAPES] = bytes_of("cudaLaunchKernel_v7000");
    shapes.rows = SHAPES;
    SET_COLUMN(shapes, name, positions, SHAPES);
    SET_COLUMN(shapes, grid_x, positions, SHAPES);
    SET_COLUMN(*batch, texts, texts, ARRAY_SIZE(texts));
    batch->shapes = &shapes;
}

/* Makes the next kernels, spread from `clock_ns` to now. Returns the clock after them. */
static int64_t fill(struct kernel_columns *columns, const struct sender *sender, int64_t clock_ns)
{
    int64_t step_ns = MAX((wall_ns() - clock_ns) / BATCH_ROWS, 1);
    size_t row = 0;

    for (size_t stream = 0; stream < SENDER_STREAMS; stream++) {
        for (size_t i = stream; i < columns->rows; i += SENDER_STREAMS, row++) {
            uint64_t n = sender->kernels + i + 1;

            columns->start_ns[row] = clock_ns + (int64_t)i * step_ns;
            columns->duration_ns[row] = 1000 + hash_mix(1, n) % 50000;
            columns->correlation_id[row] = sender->graph ? n / SHAPES : n;
            columns->lead_ns[row] = LEAD_NS;
            columns->stream[row] = stream;
            columns->graph_node[row] = n % SHAPES;
            columns->shape[row] = n % SHAPES;
            columns->call_ns[row] = columns->start_ns[row] - LEAD_NS;
            columns->call_duration_ns[row] = columns->duration_ns[row];
        }
    }
    return clock_ns + (int64_t)columns->rows * step_ns;
}

static void play(const char *socket_path, uint64_t kernels, bool graph)
{
    static struct kernel_columns columns;
    struct sender sender = sender_connect(socket_path, 0, graph);
    Wl__Batch batch = WL__BATCH__INIT;

    describe_shapes(&batch);
    for (int64_t clock_ns = wall_ns(); !batch.last;) {
        columns.rows = MIN(kernels - sender.kernels, BATCH_ROWS);
        batch.last = sender.kernels + columns.rows == kernels;
        clock_ns = fill(&columns, &sender, clock_ns);
        sender_send(&sender, batch, &columns);
    }
    sender_await_commit(&sender);
}

static uint64_t parse_count(const char *text)
{
    char *end;
    long long count = strtoll(text, &end, 10);

    if (*end != '\0' || count <= 0)
        errx(2, "not a count: %s", text);
    return count;
}

int main(int argc, char **argv)
{
    bool graph = argc == 5 && strcmp(argv[4], "graph") == 0;
    bool failed = false;
    int status;

    if (argc != 4 && !graph)
        errx(2, "usage: load SOCKET PROCESSES KERNELS [graph]");

    uint64_t kernels = parse_count(argv[3]);
    for (uint64_t left = parse_count(argv[2]); left > 0; left--) {
        pid_t child = fork();

        if (child < 0)
            err(EXIT_FAILURE, "cannot fork");
        if (child == 0) {
            play(argv[1], kernels, graph);
            return EXIT_SUCCESS;
        }
    }
    while (wait(&status) > 0)
        failed |= status != 0;
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
