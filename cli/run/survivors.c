#include "cli/run/survivors.h"

#include <dirent.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "cli/control.h"
#include "cli/query.h"
#include "running_pids.sql.h"
#include "schema/database.h"

static bool is_child(pid_t pid)
{
    siginfo_t info;

    return waitid(P_PID, pid, &info, WEXITED | WNOHANG | WNOWAIT) == 0;
}

bool survivors_exist(pid_t except)
{
    DIR *processes = opendir("/proc");
    bool found = false;

    if (!processes)
        return false;
    for (const struct dirent *entry; !found && (entry = readdir(processes));) {
        pid_t pid = strtol(entry->d_name, NULL, 10);

        found = pid > 0 && pid != except && is_child(pid);
    }
    closedir(processes);
    return found;
}

static int take_pid(void *context, sqlite3_stmt *row)
{
    struct survivors *traced = context;
    pid_t pid = sqlite3_column_int(row, 0);

    if (traced->count < SURVIVORS_MAX && pid > 0 && kill(pid, 0) == 0)
        traced->pids[traced->count++] = pid;
    return 0;
}

void survivors_find_traced(struct survivors *traced, const struct scratch *scratch)
{
    struct problem ignored;
    sqlite3 *db;

    traced->count = 0;
    if (control_sync(scratch->socket, &ignored) < 0 ||
        database_open_reader(scratch->db, &db, &ignored) < 0)
        return;
    query_each(db, running_pids_sql, take_pid, traced, &ignored);
    sqlite3_close(db);
}
