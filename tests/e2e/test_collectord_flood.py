"""One agent floods, and the others lose nothing."""

import resource
import select
import threading
import time

from harness import wire
from harness.trace import wait_until
from harness.wire import T0, Agent, frame, kernels


def test_a_thousand_agents_and_one_floods(collector):
    """The flood goes on until every quiet agent is acknowledged, so it must not starve them."""
    quiet_count, rounds, each, flood_rows = 999, 3, 10, 30_000
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    quiet = [Agent(collector.socket, job=b"quiet") for _ in range(quiet_count)]
    flooder, enough = Agent(collector.socket, job=b"flood"), threading.Event()
    message = wire.agent_pb.AgentMessage(batch=kernels(range(T0, T0 + flood_rows), b"flood"))

    def flood():
        while not enough.is_set():
            flooder.number += 1
            message.batch.number, message.batch.time_ns = flooder.number, time.time_ns()
            message.batch.kernels.work.spans.start_ns[0] += flood_rows
            flooder.socket.sendall(frame(message.SerializeToString()))

    thread = threading.Thread(target=flood)
    thread.start()
    try:
        wait_until(lambda: flooder.number > 20, "the flood to rise")
        wait_until(lambda: not select.select([], [flooder.socket], [], 0)[1], "it to be held back")
        risen = flooder.number
        for turn in range(rounds):
            for agent in quiet:
                agent.send(last=turn == rounds - 1, **kernels([T0 + turn] * each, b"quiet"))
        for agent in quiet:
            agent.await_ack()
        assert thread.is_alive()
        assert flooder.number > risen
    finally:
        enough.set()
        thread.join()
        for agent in quiet:
            agent.close()
    flooder.finish()

    flooded = (flooder.number - 1) * flood_rows
    assert flooded > 20 * quiet_count * rounds * each
    assert collector.value("SELECT sum(calls) FROM kernel_stats WHERE name = 'flood'") == flooded
    of_quiet = "JOIN processes USING (process_id) WHERE job = 'quiet'"
    counts = collector.column(f"SELECT count(*) FROM kernels {of_quiet} GROUP BY process_id")
    assert counts == [rounds * each] * quiet_count
    assert collector.rows(f"SELECT cause FROM losses {of_quiet}") == []
