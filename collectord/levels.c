#include "collectord/levels.h"

#include <errno.h>
#include <string.h>

#include "collectord/client_state.h"

static bool is_named(const struct client *agent, const Wl__SetRequest *request)
{
    if (request->pid && (uint32_t)agent->session->peer.pid != request->pid)
        return false;
    return !*request->job || (agent->job && strcmp(agent->job, request->job) == 0);
}

int levels_set(struct clients *clients, const struct peer *asker, const Wl__SetRequest *request,
               struct problem *problem)
{
    struct client *agent;
    int told = 0;

    if (!peer_is_placed(asker))
        return problem_set(problem, -EPERM, PEER_UNPLACED_REASON);
    if (!request->order || (!request->pid && !*request->job))
        return problem_set(problem, -EPROTO, "the request names no level or no process");
    if ((unsigned)request->order->level > WL__LEVEL__LEVEL_FULL)
        return problem_set(problem, -EPROTO, "there is no level %d", request->order->level);

    TAILQ_FOREACH(agent, &clients->all, link)
    {
        if (!client_is_agent(agent) || !is_named(agent, request) ||
            !peer_may_reach(asker, &agent->session->peer))
            continue;
        client_send_to_agent(
            agent, (Wl__CollectorMessage){.body_case = WL__COLLECTOR_MESSAGE__BODY_SET_LEVEL,
                                          .set_level = request->order});
        told++;
    }
    if (told == 0)
        return problem_set(problem, -ESRCH,
                           "no such process of yours is connected (a process connects when it "
                           "starts CUDA, unless its level is off)");
    return told;
}
