/*
 * A libFuzzer target from an agent's bytes to committed rows. An input is what follows the
 * preamble. One that starts with "_Z" is a kernel's name instead, which spares the fuzzer from
 * keeping the lengths around it right.
 *
 * Beyond what the sanitizers see, no input may fail a commit: that would drop every other client.
 */
#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "collectord/message.h"
#include "collectord/store.h"
#include "collectord/symbol.h"
#include "proto/frame.h"

#define DB_PATH "fuzz.db"
#define INPUTS_PER_DATABASE 1000

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static struct store *store;
static struct problem problem;

static void insist(bool condition)
{
    if (!condition) {
        warnx("%s", problem.message);
        abort();
    }
}

static void renew_store(void)
{
    static const struct config config = {.db_path = DB_PATH, .max_size = MAX_SIZE_SMALLEST};

    store_close(store);
    unlink(DB_PATH);
    unlink(DB_PATH "-wal");
    unlink(DB_PATH "-shm");
    insist(store_open(&config, &store, &problem) == 0);
}

/* Returns whether collectord would read on. */
static bool take_message(const struct peer *peer, struct process **process,
                         const Wl__AgentMessage *message)
{
    if (*process)
        return message->body_case == WL__AGENT_MESSAGE__BODY_BATCH &&
               batch_check(message->batch, &problem) == 0 &&
               store_add_batch(store, *process, message->batch, &problem) == 0;
    if (message->body_case == WL__AGENT_MESSAGE__BODY_HELLO &&
        hello_check(message->hello, &problem) > 0)
        *process = store_join(store, peer, message->hello);
    return *process != NULL;
}

static void take_connection(const struct peer *peer, const uint8_t *bytes, size_t size)
{
    struct arena arena = {.limit = UNPACKED_MAX_SIZE};
    struct process *process = NULL;

    problem.message[0] = '\0';
    while (size >= FRAME_HEADER_SIZE && frame_length(bytes) <= size - FRAME_HEADER_SIZE) {
        size_t length = frame_length(bytes);
        const Wl__AgentMessage *message = message_unpack(
            &wl__agent_message__descriptor, bytes + FRAME_HEADER_SIZE, length, &arena, &problem);

        if (!message || !take_message(peer, &process, message))
            break;
        arena_clear(&arena);
        bytes += FRAME_HEADER_SIZE + length;
        size -= FRAME_HEADER_SIZE + length;
    }
    arena_clear(&arena);
    if (process) {
        store_leave(store, process, problem.message);
        do
            insist(store_commit(store, &problem) == 0);
        while (store_checkpoint(store));
    }
}

static void take_name(const uint8_t *bytes, size_t size)
{
    char *name = strndup((const char *)bytes, size);

    free(symbol_demangle(name));
    free(symbol_short_name(name));
    free(name);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static uid_t inputs;

    if (inputs++ % INPUTS_PER_DATABASE == 0)
        renew_store();
    if (size >= 2 && memcmp(bytes, "_Z", 2) == 0)
        take_name(bytes, size);
    else /* A new uid makes a new process, whatever the token. */
        take_connection(&(struct peer){.uid = inputs}, bytes, size);
    return 0;
}
