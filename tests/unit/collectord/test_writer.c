/* Plays the event loop's part against the real writer thread. */
#include <semaphore.h>
#include <stdlib.h>

#include "collectord/writer.h"
#include "proto/frame.h"
#include "schema/database.h"
#include "tests/unit/collectord/support.h"

#define BATCHES 2000

static struct problem problem;
static sem_t woken;

static void wake(UNUSED void *context)
{
    sem_post(&woken);
}

static struct job *job_new(struct session *session, enum job_type type)
{
    struct job *job = malloc(sizeof(*job));

    assert_non_null(job);
    *job = (struct job){.type = type, .session = session, .arena.limit = MIB};
    return job;
}

/* Every session gives the same token. */
static struct session *greet(struct mailbox *mailbox, uid_t uid, uint64_t *committed)
{
    static uint8_t token[TOKEN_SIZE];
    static const Wl__Hello hello = {.token = {sizeof(token), token}};
    struct session *session = malloc(sizeof(*session));
    struct job *job = job_new(session, JOB_HELLO);

    assert_non_null(session);
    *session = (struct session){.peer.uid = uid, .owner = committed};
    job->message = &hello;
    mailbox_post(mailbox, job);
    return session;
}

static void await_news(struct mailbox *mailbox)
{
    struct news news;
    uint64_t *committed;

    sem_wait(&woken);
    while ((committed = mailbox_take_news(mailbox, &news))) {
        assert_int_equal(news.error, 0);
        assert_true(news.committed >= *committed);
        *committed = news.committed;
    }
}

static void post_batch(struct mailbox *mailbox, struct session *session, uint64_t number)
{
    struct job *job = job_new(session, JOB_BATCH);
    Wl__Batch *batch = arena_alloc(&job->arena, QUEUE_MAX_SIZE / 100);

    assert_non_null(batch);
    *batch = (Wl__Batch){.number = number, .last = number == BATCHES};
    job->message = batch;
    while (mailbox_is_full(mailbox))
        await_news(mailbox);
    mailbox_post(mailbox, job);
}

static void a_token_names_a_process_only_for_its_own_uid(UNUSED void **state)
{
    struct mailbox *mailbox = mailbox_new(wake, NULL);
    uint64_t committed[2] = {0};
    struct store *store;
    struct writer *writer;
    sqlite3 *db;

    sem_init(&woken, 0, 0);
    assert_int_equal(store_open(&(struct config){.db_path = "t.db"}, &store, &problem), 0);
    assert_int_equal(writer_start(store, mailbox, &writer, &problem), 0);

    struct session *owner = greet(mailbox, 1000, &committed[0]);
    struct session *stranger = greet(mailbox, 1001, &committed[1]);
    for (uint64_t number = 1; number <= BATCHES; number++)
        post_batch(mailbox, owner, number);
    while (committed[0] < BATCHES)
        await_news(mailbox);
    mailbox_post_goodbye(mailbox, owner);
    mailbox_post_goodbye(mailbox, stranger);
    assert_int_equal(writer_stop(writer, &problem), 0);
    mailbox_free(mailbox);
    store_close(store);

    assert_int_equal(committed[1], 0);
    assert_int_equal(database_open_reader("t.db", &db, &problem), 0);
    assert_int_equal(query_integer(db, "SELECT uid FROM processes WHERE state = 'exited'"), 1000);
    assert_int_equal(query_integer(db, "SELECT uid FROM processes WHERE state = 'cut'"), 1001);
    sqlite3_close(db);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_IN_FOLDER(a_token_names_a_process_only_for_its_own_uid),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
