#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "cli/control.h"
#include "cli/doctor/checks.h"
#include "cli/reader.h"
#include "common/units.h"
#include "schema/database.h"

#define DISK_LOW_SIZE (1024 * MIB)
#define DISK_FULL_SIZE (64 * MIB)

/* Finds the part of a path that keeps other users from this access. Returns false if none does. */
static bool find_closed_part(const char *path, mode_t access, char part[PATH_MAX])
{
    struct stat status;

    if (!realpath(path, part))
        return false;
    for (; strcmp(part, "/") != 0; dirname(part), access = S_IXOTH)
        if (stat(part, &status) == 0 && !(status.st_mode & access))
            return true;
    return false;
}

struct finding check_agent(const struct patient *patient)
{
    char part[PATH_MAX];

    if (!patient->agent)
        return finding_of(HEALTH_FAIL, "build or install Warpline again", "%s",
                          patient->agent_fault.message);
    if (patient->trial.finished && !patient->trial.agent_started)
        return finding_of(HEALTH_FAIL, "use an agent built for this machine's libc and processor",
                          "%s did not start. %s", patient->agent,
                          patient->trial.agent_fault.message);
    if (find_closed_part(patient->agent, S_IROTH, part))
        return finding_of(HEALTH_WARN, "chmod o+rX it, or their jobs will not be traced",
                          "other users cannot load the agent, because of %s", part);
    return finding_of(HEALTH_OK, NULL, "%s", patient->agent);
}

struct finding check_injection(const struct patient *patient)
{
    static const char remedy[] = "eval \"$(warpline env)\", or use warpline run";
    const char *named = getenv("CUDA_INJECTION64_PATH");
    char path[PATH_MAX];

    if (!named || !*named)
        return finding_of(HEALTH_WARN, remedy, "CUDA_INJECTION64_PATH is not set");
    if (!realpath(named, path))
        return finding_of(HEALTH_FAIL, remedy, "CUDA_INJECTION64_PATH names %s: %s", named,
                          strerror(errno));
    if (!patient->agent || strcmp(path, patient->agent) != 0)
        return finding_of(HEALTH_WARN, remedy, "CUDA_INJECTION64_PATH names another library, %s",
                          named);
    return finding_of(HEALTH_OK, NULL, "CUDA_INJECTION64_PATH names the agent");
}

struct finding check_socket(const struct patient *patient)
{
    static const char open_up[] = "let everyone write to the socket and enter its folders";
    const char *socket = patient->options->socket;
    struct problem problem;
    char part[PATH_MAX];
    int error = control_sync(socket, &problem);

    if (error < 0)
        return finding_of(HEALTH_FAIL,
                          error == -EACCES ? open_up
                                           : "start collectord, or name its socket in "
                                             "WARPLINE_SOCKET; warpline run needs neither",
                          "%s", problem.message);
    if (find_closed_part(socket, S_IWOTH, part))
        return finding_of(HEALTH_WARN, open_up, "other users cannot connect, because of %s", part);
    return finding_of(HEALTH_OK, NULL, "collectord answers at %s", socket);
}

struct finding check_database(const struct patient *patient)
{
    struct problem problem;
    sqlite3 *db;
    int error = database_open_reader(patient->options->db, &db, &problem);

    if (error < 0)
        return finding_of(HEALTH_WARN,
                          error == -EACCES ? "join the group that owns it, or " PULL_ADVICE
                                           : "name collectord's database in WARPLINE_DB",
                          "%s", problem.message);
    sqlite3_close(db);
    return finding_of(HEALTH_OK, NULL, "%s is readable", patient->options->db);
}

struct finding check_disk(const struct patient *patient)
{
    char path[PATH_MAX], room[NUMBER_TEXT_SIZE];
    struct statvfs disk;
    char *folder = path;

    /* The nearest folder that exists is on the file system that the database would be on. */
    snprintf(path, sizeof(path), "%s", patient->options->db);
    while (statvfs(folder = dirname(folder), &disk) < 0)
        if (strlen(folder) == 1)
            return finding_of(HEALTH_UNTRIED, NULL, "%s: %s", folder, strerror(errno));

    uint64_t size = (uint64_t)disk.f_bavail * disk.f_frsize;
    bytes_format(room, (int64_t)size);
    if (size < DISK_LOW_SIZE)
        return finding_of(size < DISK_FULL_SIZE ? HEALTH_FAIL : HEALTH_WARN,
                          "free some room, or move the database", "only %s free in %s", room,
                          folder);
    return finding_of(HEALTH_OK, NULL, "%s free in %s", room, folder);
}
