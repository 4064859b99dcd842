#include "agent/hello.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#include "agent/settings.h"
#include "common/hash.h"
#include "proto/frame.h"

static ProtobufCBinaryData label(const char *text)
{
    return (ProtobufCBinaryData){.len = strlen(text), .data = (uint8_t *)text};
}

static const char *first_variable(const char *const names[], size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const char *value = settings_variable(names[i]);

        /* "none" is torchrun's run id when it was given none. */
        if (value && strcmp(value, "none") != 0)
            return value;
    }
    return NULL;
}

static const char *find_job(void)
{
    static const char *const schedulers[] = {"WARPLINE_JOB", "SLURM_JOB_ID", "SLURM_JOBID"};
    static const char *const launchers[] = {"TORCHELASTIC_RUN_ID", "PMIX_NAMESPACE",
                                            "OMPI_MCA_ess_base_jobid", "PMI_JOBID"};
    const char *job = first_variable(schedulers, ARRAY_SIZE(schedulers));

    if (!job && settings_variable("KUBERNETES_SERVICE_HOST"))
        job = settings_variable("HOSTNAME"); /* the pod's name */
    return job ? job : first_variable(launchers, ARRAY_SIZE(launchers));
}

/* Innermost launcher first: torchrun under srun has a rank of each. */
static const char *find_rank(void)
{
    static const char *const names[] = {"RANK", "OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK",
                                        "SLURM_PROCID"};

    return first_variable(names, ARRAY_SIZE(names));
}

static const char *next_word(const char *word, const char *end)
{
    word += strlen(word) + 1;
    return word < end ? word : NULL;
}

/* Finds what Python runs. Arguments past that, and the code after -c, may hold secrets. */
static void describe_python(const char *words, const char *end, char *script, size_t size)
{
    for (const char *word = next_word(words, end); word; word = next_word(word, end)) {
        if (word[0] != '-' || word[1] == '\0') {
            snprintf(script, size, " %s", basename(word));
            return;
        }

        /* The first short option that takes a value ends a cluster such as -um. */
        const char *option = word[1] == '-' ? NULL : strpbrk(word, "cmWX");
        if (!option)
            continue;
        if (*option == 'c') {
            snprintf(script, size, " -c");
            return;
        }

        const char *value = option[1] ? option + 1 : (word = next_word(word, end));
        if (!value)
            return;
        if (*option == 'm') {
            snprintf(script, size, " -m %s", value);
            return;
        }
    }
}

static void describe_command(char *command, size_t size)
{
    char words[4 * KIB] = "";
    char path[PATH_MAX] = "";

    /* Not argv[0], where a job may write anything, secrets included. */
    if (readlink("/proc/self/exe", path, sizeof(path) - 1) < 0)
        return;
    snprintf(command, size, "%.255s", basename(path));
    if (strncmp(command, "python", strlen("python")) != 0)
        return;

    int fd = open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return;
    ssize_t length = read(fd, words, sizeof(words) - 1);
    close(fd);
    if (length > 0)
        describe_python(words, words + length, command + strlen(command), size - strlen(command));
}

static void make_token(uint64_t token[TOKEN_SIZE / sizeof(uint64_t)])
{
    if (getrandom(token, TOKEN_SIZE, GRND_NONBLOCK) == TOKEN_SIZE)
        return;
    token[0] = hash_mix(wall_ns(), getpid());
    token[1] = hash_mix(monotonic_ns(), (uintptr_t)token);
}

void hello_describe_process(Wl__Hello *hello)
{
    static uint64_t token[TOKEN_SIZE / sizeof(uint64_t)];
    static char command[LABEL_MAX_SIZE], job[LABEL_MAX_SIZE], rank[LABEL_MAX_SIZE];

    make_token(token);
    describe_command(command, sizeof(command));
    snprintf(job, sizeof(job), "%s", find_job() ?: "");
    snprintf(rank, sizeof(rank), "%s", find_rank() ?: "");

    wl__hello__init(hello);
    hello->oldest_version = WIRE_OLDEST_VERSION;
    hello->newest_version = WIRE_VERSION;
    hello->token = (ProtobufCBinaryData){.len = TOKEN_SIZE, .data = (uint8_t *)token};
    hello->started_ns = wall_ns();
    hello->command = label(command);
    hello->job = label(job);
    hello->rank = label(rank);
    hello->agent_version = label(WARPLINE_VERSION);
}
