#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "collectord/cgroup.h"
#include "common/util.h"
#include "tests/unit/collectord/support.h"

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define OTHER "ffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff"
#define POD "11111111-2222-3333-4444-555555555555"
#define POD_SLICE "kubepods-burstable-pod11111111_2222_3333_4444_555555555555.slice"
#define KUBEPODS "0::/kubepods.slice/kubepods-burstable.slice/" POD_SLICE
#define STATIC_POD "0123456789abcdef0123456789abcdef"
#define USER "0::/user.slice/user-1000.slice/user@1000.service"

static void cgroups_name_containers(UNUSED void **state)
{
    static const struct {
        const char *cgroups, *name;
    } cases[] = {
        {"12:cpuset:/\n11:cpu,cpuacct:/docker/" ID "\n0::/\n", "docker:" ID},
        {"0::/system.slice/docker-" ID ".scope\n", "docker:" ID},
        {"0::/../docker-" ID ".scope", "docker:" ID},
        {"4:memory:/default/" ID, "containerd:" ID},
        {"0::/system.slice/nerdctl-" ID ".scope", "containerd:" ID},
        {"0::/machine.slice/libpod-" ID ".scope/container", "podman:" ID},
        {"3:pids:/libpod_parent/libpod-" ID, "podman:" ID},
        {"0::/system.slice/web.service/libpod-payload-" ID, "podman:" ID},
        {"0::/system.slice/crio-" ID ".scope", "crio:" ID},
        {"0::/some/parent/" ID, "container:" ID},
        {KUBEPODS "/cri-containerd-" ID ".scope", "pod:" POD "/" ID},
        {KUBEPODS "/crio-" ID ".scope/container", "pod:" POD "/" ID},
        {KUBEPODS "/crio-conmon-" ID ".scope", "pod:" POD},
        {"5:memory:/kubepods/besteffort/pod" POD "/" ID, "pod:" POD "/" ID},
        {"5:memory:/kubepods/pod" STATIC_POD "/crio-" ID, "pod:" STATIC_POD "/" ID},
        {"1:name=systemd:/system.slice/containerd.service/" POD_SLICE ":cri-containerd:" ID,
         "pod:" POD "/" ID},
        /* Names that a process could choose for itself. */
        {USER "/user.slice/libpod-" ID ".scope", "podman:" ID "@1000"},
        {USER "/user@0.service/docker-" ID ".scope", "docker:" ID "@1000"},
        {"0::/docker/" ID "/docker/" OTHER, "docker:" ID},
        /* Not containers. */
        {"", NULL},
        {"0::/\n", NULL},
        {"0::/system.slice/docker.service", NULL},
        {"0::/machine.slice/libpod-conmon-" ID ".scope", NULL},
        {"0::/user.slice/user-1000.slice/session-3.scope", NULL},
        {USER "/app.slice/run-" ID ".scope", NULL},
        {"0::/system.slice/slurmstepd.scope/job_7/step_0/user/task_0", NULL},
        {"6:devices:/slurm/uid_1000/job_7/step_batch", NULL},
        {"0::/docker/" ID "0", NULL},
        {"0::/pod" POD, NULL},
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        char text[512], name[CONTAINER_NAME_SIZE];

        snprintf(text, sizeof(text), "%s", cases[i].cgroups);
        assert_string_equal(cgroup_name_container(text, name) ? name : "none",
                            cases[i].name ? cases[i].name : "none");
    }
}

static void owners_reach_only_themselves(UNUSED void **state)
{
    static const struct peer peers[] = {
        {0, 1, ""},
        {7, 1, ""},
        {8, 1, ""},
        {0, 1, "docker:a"},
        {0, 1, "docker:b"},
        {7, 1, "docker:a"},
        {0, 0, CONTAINER_UNKNOWN},
    };

    for (size_t asker = 0; asker < ARRAY_SIZE(peers); asker++) {
        for (size_t owner = 0; owner < ARRAY_SIZE(peers); owner++)
            assert_int_equal(peer_may_reach(&peers[asker], &peers[owner]),
                             asker == 0 || (asker == owner && peers[asker].pid != 0));
    }
}

static bool can_place(uid_t uid, pid_t pid)
{
    struct peer peer = {uid, pid, ""};

    peer_place_by_pidfd(&peer, -1);
    return peer_is_placed(&peer);
}

static void without_a_pidfd_the_process_must_be_alive_and_of_that_uid(UNUSED void **state)
{
    siginfo_t ignored;
    pid_t child = fork();

    if (child == 0)
        _exit(pause());
    assert_true(child > 0);

    bool as_itself = can_place(geteuid(), child);
    bool as_another = can_place(geteuid() + 1, child);
    kill(child, SIGKILL);
    assert_true(as_itself);
    assert_false(as_another);
    waitid(P_PID, child, &ignored, WEXITED | WNOWAIT);
    assert_false(can_place(geteuid(), child));
    waitpid(child, NULL, 0);
    assert_false(can_place(geteuid(), child));
    assert_false(can_place(geteuid(), 0));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cgroups_name_containers),
        cmocka_unit_test(owners_reach_only_themselves),
        cmocka_unit_test(without_a_pidfd_the_process_must_be_alive_and_of_that_uid),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
