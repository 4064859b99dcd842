#include "collectord/quota.h"

#include <stdlib.h>

static struct account *find_account(const struct quota *quota, uid_t uid)
{
    struct account *account = LIST_FIRST(&quota->accounts);

    while (account && account->uid != uid)
        account = LIST_NEXT(account, link);
    return account;
}

static struct account *open_account(struct quota *quota, uid_t uid)
{
    struct account *account = malloc(sizeof(*account));

    if (account) {
        *account = (struct account){.uid = uid};
        LIST_INSERT_HEAD(&quota->accounts, account, link);
    }
    return account;
}

struct account *quota_admit(struct quota *quota, const struct config *config, uid_t uid,
                            struct problem *problem)
{
    struct account *account = find_account(quota, uid);

    if (account && account->connections >= config->max_connections_per_uid) {
        problem_set(problem, 0, "too many connections from uid %u: the limit is %u", uid,
                    config->max_connections_per_uid);
        return NULL;
    }
    if (quota->connections >= config->max_connections) {
        problem_set(problem, 0, "too many connections: the limit is %u", config->max_connections);
        return NULL;
    }
    if (!account)
        account = open_account(quota, uid);
    if (!account) {
        problem_set(problem, 0, "collectord is out of memory");
        return NULL;
    }
    account->connections++;
    quota->connections++;
    return account;
}

void quota_release(struct quota *quota, struct account *account)
{
    quota->connections--;
    if (--account->connections == 0) {
        LIST_REMOVE(account, link);
        free(account);
    }
}

const struct account *quota_find_hoarder(const struct quota *quota)
{
    const struct account *most = NULL;
    size_t total = 0;

    for (const struct account *next = LIST_FIRST(&quota->accounts); next;
         next = LIST_NEXT(next, link)) {
        total += next->held;
        if (!most || next->held > most->held)
            most = next;
    }
    return total > UNFINISHED_MAX_SIZE ? most : NULL;
}
