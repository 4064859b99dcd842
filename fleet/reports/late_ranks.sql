-- A collective ends for all its ranks at once, so the last to arrive spends least time in it.
rank_minutes AS (
    SELECT job, minute_ns, host, gpu, gpu_uuid, rank,
           sum(calls) FILTER (WHERE short_name LIKE 'nccl%') AS calls,
           sum(total_ns) FILTER (WHERE short_name LIKE 'nccl%') AS nccl_ns,
           coalesce(sum(total_ns) FILTER (WHERE short_name NOT LIKE 'nccl%'), 0) AS compute_ns,
           count(*) OVER (PARTITION BY job, minute_ns) AS minute_ranks
    FROM kernel_stats
    WHERE "date" BETWEEN :first_date AND :last_date AND :chosen_job AND job IS NOT NULL
      AND minute_ns > :since - 60000000000 AND minute_ns < :until
    GROUP BY job, minute_ns, host, gpu, gpu_uuid, rank
    HAVING count(*) FILTER (WHERE short_name LIKE 'nccl%') > 0
),
-- Peers made about as many collective calls in the same minute, to 12%, and times are by the call.
-- That sets apart ranks with another role, and allows for a minute that is only partly shipped.
rank_roles AS (
    SELECT *, CAST(nccl_ns AS DOUBLE) / calls AS nccl_each,
           CAST(compute_ns AS DOUBLE) / calls AS compute_each,
           CAST(floor(ln(CAST(calls AS DOUBLE) / :median(calls; minute_ranks; job, minute_ns))
                      / 0.24e0 + 0.5e0) AS BIGINT) AS role
    FROM rank_minutes
),
rank_peers AS (
    SELECT *, count(*) OVER (PARTITION BY job, minute_ns, role) AS alike FROM rank_roles
),
-- Of two middle values of NCCL time this takes the longer, so that a pair of ranks can be judged.
peer_minutes AS (
    SELECT *,
           CAST(floor(0.5e0 - calls * :median(-nccl_each; alike; job, minute_ns, role))
                AS BIGINT) AS peers_nccl_ns,
           CAST(floor(0.5e0 + calls * :median(compute_each; alike; job, minute_ns, role))
                AS BIGINT) AS peers_compute_ns
    FROM rank_peers
    WHERE alike >= 2
),
rank_waits AS (
    SELECT job, host, gpu, gpu_uuid, rank, max(alike) - 1 AS peers,
           sum(nccl_ns) AS nccl_ns, sum(peers_nccl_ns) AS peers_nccl_ns,
           sum(peers_nccl_ns - nccl_ns) AS wait_ns,
           sum(compute_ns - peers_compute_ns) AS more_compute_ns,
           CAST(sum(peers_nccl_ns - nccl_ns) AS DOUBLE) / sum(peers_nccl_ns + peers_compute_ns)
               AS wait_share,
           count(*) OVER (PARTITION BY job) AS judged
    FROM peer_minutes
    GROUP BY job, host, gpu, gpu_uuid, rank
    HAVING sum(peers_nccl_ns) > 0
),
-- Late is when the wait takes 5% of a peer's GPU time, and nine median deviations.
late_ranks AS (
    SELECT * FROM (
        SELECT *, :median(abs(wait_share); judged; job) AS noise FROM rank_waits
    ) AS spread
    WHERE wait_share >= 0.05e0 AND wait_share >= 9 * noise
)
