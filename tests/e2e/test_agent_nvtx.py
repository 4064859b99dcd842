"""NVTX calls, made through NVIDIA's own headers."""

import pytest

from harness.build import AGENT
from harness.standin import Job, check_ended_well, play

EARLY = {"NVTX_INJECTION64_PATH": AGENT}


def ranges(collector, columns):
    return collector.rows(f"SELECT {columns} FROM nvtx_ranges ORDER BY start_ns")


def spans(collector):
    return {name: span for name, *span in ranges(collector, "name, start_ns, end_ns")}


def test_pushed_ranges_nest_around_their_calls(collector):
    job = play(collector, "init\npush outer\npush inner\nkernel k\npop\nmark between\npop")
    assert ranges(collector, "name, kind, domain, thread_id") == [
        ("outer", "push", None, job.pid),
        ("inner", "push", None, job.pid),
        ("between", "mark", None, job.pid),
    ]
    outer, inner, mark = spans(collector).values()
    launch = collector.value("SELECT launch_ns FROM kernels")
    times = [outer[0], inner[0], launch, inner[1], *mark, outer[1]]
    assert times == sorted(times)
    assert mark[0] == mark[1]


def test_each_thread_and_domain_has_its_own_stack(collector):
    play(
        collector,
        """init
        push a
        push b thread=1
        push c domain=one
        push d domain=two
        pop
        pop thread=1
        pop domain=one
        pop domain=two""",
    )
    assert collector.rows("SELECT name, domain FROM nvtx_ranges ORDER BY end_ns") == [
        ("a", None),
        ("b", None),
        ("c", "one"),
        ("d", "two"),
    ]
    assert all(end is not None for _, end in spans(collector).values())


def test_a_range_may_end_on_another_thread(collector):
    job = play(
        collector,
        """init
        range_start first id=1 thread=1
        range_start second id=2 domain=io
        range_end id=1 thread=2
        range_end id=2 domain=io thread=1
        tid thread=1""",
    )
    assert ranges(collector, "name, kind, domain, thread_id") == [
        ("first", "range", None, *job.tids),
        ("second", "range", "io", job.pid),
    ]
    first, second = spans(collector).values()
    assert first[0] < second[0] < first[1] < second[1]


@pytest.mark.sanitized
def test_every_form_of_text(collector):
    script, expected = ["init"], []
    for form in ("ascii", "wide", "ex", "ex_wide", "registered"):
        for domain in (None, f"Domäne-{form}"):
            name, where = f"étape-步-🚀-{form}", f"domain={domain}" if domain else ""
            for command in ("mark", "push", "range_start"):
                script.append(f"{command} {name} form={form} {where}")
            script += [f"pop {where}", f"range_end {where}"]
            expected += [(name, domain, kind, 1) for kind in ("mark", "push", "range")]
    play(collector, "\n".join(script))
    assert ranges(collector, "name, domain, kind, end_ns NOT NULL") == expected


def test_an_open_range_is_visible_and_later_closes(collector):
    with Job(collector.job_env()) as job:
        job.do("init\npush epoch\nrange_start loading\npush forever domain=d")
        collector.wait_for("SELECT count(*) = 3 FROM nvtx_ranges")
        opened = spans(collector)
        assert [end for _, end in opened.values()] == [None] * 3
        job.do("pop\nrange_end")
        collector.wait_for("SELECT count(end_ns) = 2 FROM nvtx_ranges")
        job.finish()
    check_ended_well(collector, job)
    assert ranges(collector, "name, start_ns, end_ns > start_ns") == [
        ("epoch", opened["epoch"][0], 1),
        ("loading", opened["loading"][0], 1),
        ("forever", opened["forever"][0], None),
    ]


def test_ranges_from_before_cuda_starts_are_kept(collector):
    play(collector, "push imports\npop\npush main\ninit\nkernel k\npop", **EARLY)
    assert ranges(collector, "name, end_ns NOT NULL") == [("imports", 1), ("main", 1)]
    assert collector.value("SELECT count(*) FROM kernels") == 1


def test_ends_with_no_start_are_ignored(collector):
    play(collector, "init\npop\npop domain=d\nrange_end\npush real\npop\npop")
    assert ranges(collector, "name, end_ns NOT NULL") == [("real", 1)]


@pytest.mark.sanitized
def test_marks_from_many_short_threads(collector):
    """The stray pop is there to start NVTX, whose own first call is not free of races."""
    play(collector, "init\npop\nmark m threads=50 repeat=100")
    assert collector.column("SELECT count(*) FROM nvtx_ranges GROUP BY thread_id") == [100] * 50
