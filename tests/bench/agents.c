/*
 * Plays a node's jobs to collectord, as fast as it reads: agents SOCKET WORKLOAD
 *
 * For each count on standard input it sends at least that many more kernels, waits until they are
 * committed, and prints how many they were. One thread sends for all, in the order of sealing.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/bench/node.h"

#define NAME_SIZE 256

/* Every batch brings its names and shapes again. */
static void describe_shapes(Wl__Batch *batch, struct node_shapes *from)
{
    static char names[NODE_NAMES][NAME_SIZE];
    static ProtobufCBinaryData texts[NODE_NAMES + 1];
    static Wl__Shapes shapes = WL__SHAPES__INIT;

    for (size_t i = 0; i < NODE_NAMES; i++) {
        snprintf(names[i], NAME_SIZE,
                 "_ZN5bench6native29vectorized_elementwise_kernelILi%zuENS0_13BinaryFunctorIfffNS0_"
                 "15binary_internal10MulFunctorIfEEEESt5arrayIPcLm3EEEEviT0_T1_",
                 i);
        texts[i] = bytes_of(names[i]);
    }
    texts[NODE_NAMES] = bytes_of("cudaLaunchKernel_v7000");
    shapes.rows = NODE_SHAPES;
    SET_COLUMN(shapes, name, from->name, NODE_SHAPES);
    SET_COLUMN(shapes, grid_x, from->grid_x, NODE_SHAPES);
    SET_COLUMN(shapes, grid_y, from->grid_y, NODE_SHAPES);
    SET_COLUMN(shapes, block_x, from->block_x, NODE_SHAPES);
    SET_COLUMN(shapes, registers, from->registers, NODE_SHAPES);
    SET_COLUMN(shapes, dynamic_shared_bytes, from->shared_bytes, NODE_SHAPES);
    SET_COLUMN(*batch, texts, texts, ARRAY_SIZE(texts));
    batch->shapes = &shapes;
}

int main(int argc, char **argv)
{
    static struct node node;
    static struct kernel_columns columns;
    struct sender senders[NODE_JOBS];
    Wl__Batch batch = WL__BATCH__INIT;

    if (argc != 3)
        errx(2, "usage: agents SOCKET WORKLOAD");
    node_init(&node, argv[2]);
    describe_shapes(&batch, &node.shapes);
    for (size_t job = 0; job < NODE_JOBS; job++)
        senders[job] = sender_connect(argv[1], job, node.workload->graph);
    for (size_t wanted; (wanted = read_order()) > 0;) {
        size_t kernels = 0;

        for (; kernels < wanted; kernels += columns.rows)
            sender_send(&senders[node_run(&node, &columns)], batch, &columns);
        for (size_t job = 0; job < NODE_JOBS; job++)
            sender_await_commit(&senders[job]);
        printf("%zu\n", kernels);
    }
    return EXIT_SUCCESS;
}
