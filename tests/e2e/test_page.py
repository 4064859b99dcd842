"""`warpline export --format html`: the command, and its page in headless Chromium."""

import json
import re
import resource
import sqlite3
from contextlib import closing
from itertools import count

import pytest

from harness import store
from harness.browser import CHROMIUM, CTRL, SHIFT, Browser
from harness.cli import assert_refused, unprivileged, warpline
from harness.collector import Collector
from harness.planted import MS, ORIGIN, US, planting
from harness.store import SECOND

HOSTILE = b"</script><!--<script>alert(1)</script><img src=x onerror=alert(2)>\"'\\\x1b[2J\xff=1"
SHOWN = HOSTILE.decode(errors="replace").replace("\x1b", "\\x1b")
ITEMS_MAX = 200_000
PAGES = 0x7F00_0000_0000
MIB = 1 << 20
DASH = "\N{EN DASH}"
numbers = count()


def plant_training(job):
    """It starts 1 ns after ORIGIN, which a double cannot hold."""
    job.nvtx("epoch", 1, 4 * SECOND)
    job.nvtx("step", 1, 2 * SECOND)
    job.nvtx("forward", 100 * MS, SECOND)
    job.nvtx("unfinished", 3 * SECOND, None, thread=2)
    job.kernel("_Z4gemmPf", 500 * MS + 4, SECOND, grid=64, block=128, launch=(400 * MS, 50 * MS))
    job.kernel("ncclAllReduce", SECOND, SECOND, stream=8)
    for step in range(3):
        job.kernel("relu", 3 * SECOND + step * 100 * MS, US)
    job.memcpy("H2D", 2500 * MS, 250 * MS, 256 * MIB, host="pageable", launch=(2500 * MS, 250 * MS))
    job.memcpy("P2P", 2800 * MS, MS, MIB, peer=1)
    job.allocation(PAGES, MIB, 1, memory="managed", site="app+0x10")
    job.fault(PAGES, SECOND)
    job.fault(PAGES + 4096, 2 * SECOND, gpu=0)
    job.fault(PAGES + 4096, 2 * SECOND + 1, gpu=0)
    job.fault(PAGES, 3 * SECOND)
    job.loss("agent_full", 3400 * MS, 400 * MS, "kernel", 12)


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    with planting(tmp_path_factory.mktemp("p")) as node:
        plant_training(node.spawn(pid=10, job="train", ended=4 * SECOND))
        node.spawn(pid=11, job="train").kernel("softmax", SECOND, SECOND, gpu=1)
        for second in (1, 2, 3):
            node.sample(0, second * SECOND, throttle_bits={1: 1, 2: 0, 3: 4}[second])

        hostile = node.spawn(pid=20, job="hostile", command=SHOWN, rank=SHOWN)
        hostile.kernel(HOSTILE, 0, SECOND, launch=(0, SECOND), call=SHOWN)
        hostile.kernel("é" * 40_000, SECOND, MS)
        hostile.nvtx(HOSTILE, 0, SECOND, domain=HOSTILE)
        hostile.fault(2**64 - 4096, 0, site=HOSTILE)

        node.spawn(pid=30, level="gpu").kernel("k", 0, MS)
        wide = node.spawn(pid=40)
        for stream in range(1100):
            wide.kernel("k", stream * US, US, stream=stream)
    return node


def export(db, *filters):
    page = db.with_name(f"{next(numbers)}.html")
    result = warpline("export", "--format", "html", "-o", page, "--db", db, *map(str, filters))
    assert result.returncode == 0, result.stderr
    return page


def data_of(page):
    return json.loads(re.search(r'json">(.*?)</script>', page.read_text(), re.DOTALL)[1])


def events_in(timeline):
    return sum(item[10] if len(item) > 10 else 1 for item in timeline["items"])


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    if not CHROMIUM:
        pytest.skip("there is no chromium-headless-shell; Ubuntu has no such package")
    browser = Browser(tmp_path_factory.mktemp("profile"))
    yield browser
    browser.close()


@pytest.fixture
def browser(chromium):
    """Whatever a test does, the page logs nothing and asks for nothing but itself."""
    yield chromium
    assert chromium.problems == []
    assert len(chromium.requests) == 1


@pytest.fixture(scope="module")
def training_page(node):
    return export(node.db, "--job", "train")


@pytest.fixture
def training(browser, training_page):
    browser.open(training_page)
    return browser


def shown(browser):
    return browser.evaluate("[view.from, view.to]")


def point(browser, ns, row="stream 7", depth=0):
    """Where a time is on the screen, in the first row of that title."""
    box = browser.box("#timeline canvas")
    top = f"barTop(model.rows.find((row) => row.title === '{row}'), {depth})"
    x, y = browser.evaluate(f"[timeline.chart.xOf({ns}), {top} + 8]")
    return box["x"] + x, box["y"] + y


def along(browser, chart, share, y):
    """A point on a chart, at a share of its time axis."""
    box, gutter = browser.box(f"{chart} canvas"), browser.evaluate("GUTTER_MAX")
    return box["x"] + gutter + share * (box["width"] - gutter), box["y"] + y


def tooltip(browser, where):
    browser.mouse("Moved", where)
    facts = zip(browser.texts("#tooltip dt"), browser.texts("#tooltip dd"), strict=True)
    return "".join(browser.texts("#tooltip h3")), dict(facts)


def colours(browser, chart, where, width=1):
    """Of the pixels from a point rightwards."""
    box = browser.box(f"{chart} canvas")
    area = f"{where[0] - box['x']}, {where[1] - box['y']}, {width}, 1"
    found = browser.evaluate(
        f"""(() => {{
            const pen = new OffscreenCanvas({width}, 1).getContext("2d");
            pen.drawImage($("{chart} canvas"), {area}, 0, 0, {width}, 1);
            return [...pen.getImageData(0, 0, {width}, 1).data];
        }})()"""
    )
    return [tuple(found[i : i + 3]) for i in range(0, len(found), 4)]


def test_the_page_shows_what_the_reports_do(training, node):
    assert training.texts("h1") == ["train"]
    assert training.texts("#figures dd") == ["4.00 s", "34.4%", "6", "257 MiB"]
    assert training.texts("#caveats p") == [
        "This window has losses: 12 kernel records (agent_full)."
    ]
    finding = node.report("advise", "--job", "train")[0]
    card = training.texts(".finding")[0]
    assert finding["evidence"] in card and finding["remedy"] in card
    assert [" ".join(cell.split()) for cell in training.texts(".matrix td")] == [
        *(DASH, "256 MiB 1 copy · 1.00 GiB/s all pageable", DASH),
        *(DASH, DASH, "1.00 MiB 1 copy · 1000 MiB/s"),
        *(DASH, DASH, DASH),
    ]
    assert training.texts("#processes td:nth-last-child(2)") == ["10", "11"]
    assert training.texts("#aggregated") == []


def test_rows_go_by_gpu_stream_and_thread(training):
    rows = "(group) => [group.title, ...group.rows.map((row) => row.title)]"
    assert training.evaluate(f"model.groups.map({rows})") == [
        ["Losses", "pid 10"],
        ["GPU 0", "stream 7", "stream 8", "faults"],
        ["GPU 1", "stream 7"],
        ["Host", "NVTX, thread 1", "calls, thread 1", "NVTX, thread 2", "faults"],
    ]
    nested = [tooltip(training, point(training, SECOND, "NVTX, thread 1", i))[0] for i in range(3)]
    assert nested == ["epoch", "step", "forward"]
    name, facts = tooltip(training, point(training, 3900 * MS, "NVTX, thread 2"))
    assert (name, facts["Details"]) == ("unfinished", "not seen to end")

    x, y = point(training, SECOND)
    training.drag((x, y - 24))  # on the heading of GPU 0, which folds it
    assert tooltip(training, (x, y + 24))[0] == "softmax"


def test_hover_gives_details_to_the_nanosecond(training):
    name, facts = tooltip(training, point(training, SECOND))
    assert (name, training.texts("#tooltip code")) == ("gemm", ["gemm(float*)"])
    assert (facts["Start"], facts["Duration"]) == ("500.000003 ms", "1.00 s")
    assert facts["Launched"] == "100 ms earlier by cuLaunchKernel, on thread 1"
    assert re.match("grid 64.1.1, block 128.1.1", facts["Details"])
    assert tooltip(training, point(training, 3100 * MS))[0] == "relu"  # far under a pixel wide
    assert tooltip(training, point(training, 2 * SECOND)) == ("", {})
    training.drag(point(training, 2600 * MS))
    assert re.match("copy H2D.*256 MiB.*pageable to", training.texts("#selected")[0], re.DOTALL)


def test_zooming_and_panning(training):
    def assert_shown(start_ms, end_ms):
        assert shown(training) == pytest.approx([start_ms * MS, end_ms * MS], abs=10 * MS)

    training.mouse("Wheel", point(training, SECOND), deltaX=0, deltaY=-138.6, modifiers=CTRL)
    assert_shown(500, 2500)
    training.drag(point(training, 2 * SECOND), point(training, SECOND))
    assert_shown(1500, 3500)
    training.press("d")
    assert_shown(1750, 3750)
    training.drag(point(training, 3 * SECOND), point(training, 2 * SECOND), modifiers=SHIFT)
    assert_shown(2000, 3000)
    training.drag(point(training, 2600 * MS), clicks=2)
    assert_shown(2462, 2788)
    training.drag(along(training, "#usage", 0.25, 50), along(training, "#usage", 0.5, 50))
    assert_shown(1000, 2000)
    training.click("#zoom-out")
    assert_shown(500, 2500)
    training.click("#zoom-all")
    assert shown(training) == [0, 4 * SECOND]
    training.mouse("Wheel", point(training, SECOND), deltaX=0, deltaY=-9999, modifiers=CTRL)
    assert training.texts("#shown") == ["100 ns of 4.00 s"]


def test_search_dims_the_rest_and_steps_through_matches(training):
    (before,) = colours(training, "#timeline", point(training, 1200 * MS))
    training.type("#search", "RELU")
    assert training.texts("#matches") == ["3 matches"]
    assert sum(colours(training, "#timeline", point(training, 1200 * MS))[0]) > sum(before) + 100
    training.press("Enter")
    training.press("Enter")
    start, end = shown(training)
    assert training.texts("#matches") == ["2 of 3 matches"]
    assert start < 3100 * MS < end < start + 10 * US
    training.type("#search", ".*")
    training.press("Enter")
    assert training.texts("#matches") == ["0 matches"]


def test_the_kernel_table_sorts_and_searches(training):
    def kernels():
        return training.texts("#kernels td button")

    assert kernels()[-1] == "relu"
    training.click("#kernels th:nth-child(2) button")
    assert kernels()[0] == "relu"
    training.click("#kernels th:nth-child(1) button")
    assert kernels() == ["gemm(float*)", "ncclAllReduce", "relu", "softmax"]
    training.click("#kernels th:nth-child(1) button")
    assert kernels()[0] == "softmax"
    training.click("#kernels tr:nth-child(2) td button")
    assert training.texts("#matches") == ["3 matches"]


def test_a_loss_is_drawn_across_its_process(training):
    def is_hatched(where):
        return any(red > blue + 40 for red, _, blue in colours(training, "#timeline", where, 16))

    assert is_hatched(point(training, 3600 * MS))
    assert not is_hatched(point(training, 3850 * MS))
    x, y = point(training, 3600 * MS, "faults")
    assert is_hatched((x, y)) and not is_hatched((x, y + 50))  # the other process, on GPU 1
    name, facts = tooltip(training, point(training, 3600 * MS, "pid 10"))
    assert (name, facts["Lost"]) == ("Loss: agent_full", "12 kernel records")


def test_gpu_use_counts_overlap_once_and_marks_throttling(training):
    def at(ms):
        return along(training, "#usage", ms / 4000, 50)

    busy = sum(row["busy_ns"] for row in training.evaluate("data.usage") if row["gpu"] == 0)
    assert busy == 1500 * MS - 4 + 251 * MS + 3 * US
    assert tooltip(training, at(1200))[1]["Busy"].startswith("100.0%")
    assert tooltip(training, at(2200))[1]["Throttled"] == "sw_power_cap"
    assert "Throttled" not in tooltip(training, at(200))[1]  # idle
    assert colours(training, "#usage", at(200)) == [(255, 255, 255)]
    ((red, _, blue),) = colours(training, "#usage", at(2200))
    assert red > blue + 30


def test_faults_are_mapped_by_address_and_time(training):
    cpu, gpu = along(training, "#faults", 0.002, 34), along(training, "#faults", 0.498, 58)
    name, facts = tooltip(training, gpu)
    assert (name, facts["Allocated in"]) == ("Page 0x7f0000001000", "app+0x10")
    assert (facts["CPU faults"], facts["GPU faults"]) == ("0", "2")
    assert tooltip(training, cpu)[1]["CPU faults"] == "1"
    warmth = [red - blue for at in (cpu, gpu) for red, _, blue in colours(training, "#faults", at)]
    assert warmth[0] > 50 and warmth[1] < -50


def test_themes_and_a_narrow_screen(training):
    def is_dark():
        return sum(colours(training, "#timeline", point(training, 2200 * MS))[0]) < 200

    assert not is_dark()
    training.prefer("dark")
    training.wait_for("document.documentElement.className === 'dark'")
    assert is_dark()
    training.click("#theme")
    assert not is_dark()
    training.prefer("light")
    training.resize(400, 800)
    widths = training.evaluate("[document.documentElement.scrollWidth, timeline.chart.width]")
    training.resize(1280, 1000)
    assert max(widths) <= 400


@pytest.mark.sanitized
def test_no_name_is_markup_in_the_file(node):
    page = export(node.db)
    assert page.read_text().count("</script") == 2 and "<!--" not in page.read_text()
    assert HOSTILE.decode(errors="replace") in data_of(page)["timeline"]["labels"]


def test_hostile_names_stay_text(browser, node):
    browser.open(export(node.db, "--pid", 20))
    assert browser.texts("#kernels td button") == [SHOWN, "é" * 500 + "…"]
    assert SHOWN in browser.texts("#processes td")
    for row in ("stream 7", "NVTX, thread 1", "calls, thread 1"):
        assert tooltip(browser, point(browser, 500 * MS, row))[0] == SHOWN
    assert tooltip(browser, along(browser, "#faults", 0.5, 30))[0] == "Page 0xfffffffffffff000"
    browser.type("#search", "<img src")
    assert browser.texts("#matches") == ["3 matches"]
    assert browser.evaluate("[document.scripts.length, document.images.length]") == [2, 0]


def test_the_policy_forbids_requests_and_other_scripts(chromium, training_page):
    chromium.open(training_page)
    violated = chromium.evaluate(
        """new Promise((resolve) => {
            const seen = [];
            document.addEventListener("securitypolicyviolation", (event) => {
                if (seen.push(event.effectiveDirective) === 2) resolve(seen.sort());
            });
            fetch("data:,").catch(() => {});
            document.body.append(element("script", "document.title = 'ran'"));
        })"""
    )
    assert violated == ["connect-src", "script-src-elem"]
    assert chromium.evaluate("document.title") == "train · Warpline"


def test_an_empty_part_says_why(browser, node):
    browser.open(export(node.db, "--pid", 30))
    assert browser.texts(".empty") == [
        "This needs level calls, and tracing stayed below it.",
        "No unified-memory fault was recorded.",
        "No copy was recorded.",
    ]
    browser.open(export(node.db, "--job", "absent"))
    assert browser.texts(".empty") == ["No process matches the filters."] * 7


def test_a_window_clips_the_page(browser, node):
    window = ["--since", ORIGIN + 1200 * MS, "--until", ORIGIN + 1400 * MS]
    browser.open(export(node.db, "--pid", 10, *window))
    assert browser.texts("#figures dd") == ["200 ms", "100.0%", "2"]
    assert "only pid 10, since " in browser.texts("#subtitle")[0]
    name, facts = tooltip(browser, point(browser, 100 * MS))
    assert (name, facts["Duration"]) == ("gemm", "1.00 s")


def test_rollups_stand_in_for_detail_that_is_gone(browser, folder):
    with planting(folder) as node:
        job = node.spawn(pid=1)
        job.kernel("old", 0, SECOND)
        job.kernel("new", 9 * SECOND, SECOND)
    with closing(sqlite3.connect(node.db)) as db, db:
        db.execute("DELETE FROM kernel_rows WHERE start_ns = ?", [ORIGIN])
        db.execute("UPDATE tally_rows SET evicted = 1")
        db.execute("UPDATE coverage_rows SET oldest_ns = ?", [ORIGIN + 9 * SECOND])
    browser.open(export(node.db))
    assert "reaches past the detail" in browser.texts("#caveats p")[0]
    assert browser.texts("#figures dd") == ["10.0 s", "20.0%", "2"]
    assert browser.texts("#kernels td button") == ["new", "old"]
    assert tooltip(browser, along(browser, "#usage", 0.05, 50))[1] == {"Busy": "100.0% of 1.00 s"}
    assert browser.texts("#shown") == ["1.00 s of 1.00 s"]


def test_rows_past_the_limit_share_one(browser, node):
    browser.open(export(node.db, "--pid", 40))
    rows = "model.groups.map((group) => [group.title, group.rows.length])"
    assert browser.evaluate(rows) == [["GPU 0", 1000], ["Others", 1]]
    browser.evaluate("$('#scroller').scrollTop = 1e6")
    assert tooltip(browser, along(browser, "#timeline", 0.95, 628))[1]["Where"].startswith("Others")


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """Its first process has as many events as a page holds, and the second adds to them."""
    collector = Collector(tmp_path_factory.mktemp("l")).start("--max-size", "none")
    store.play(collector, 1, ITEMS_MAX // 2)
    store.play(collector, 1, 5000)
    yield collector
    collector.stop()


def test_a_frame_of_200000_events_draws_by_the_pixel(browser, large):
    browser.open(export(large.db, "--pid", large.value("SELECT pid FROM processes LIMIT 1")))
    assert browser.evaluate("model.items.length") == ITEMS_MAX
    assert browser.texts("#aggregated") == []
    pixels, frames = browser.evaluate(
        """(() => {
            const { chart } = timeline, levels = model.rows.flatMap((row) => row.levels);
            let drawn, covered, read;
            chart.pen.fillRect = (x, y, width) => (drawn++, (covered += width));
            for (const level of levels)
                level.items = new Proxy(level.items, { get: (items, key) => (read++, items[key]) });
            const frames = [1, 10, 1000].map((zoom) => {
                view.show(0, view.whole / zoom);
                drawn = covered = read = 0;
                chart.paintNow();
                return { drawn, covered, read };
            });
            return [levels.length * chart.width, frames];
        })()"""
    )
    assert pixels < ITEMS_MAX / 4
    assert frames[0]["drawn"] > 1000
    for frame in frames:
        assert frame["drawn"] <= pixels and frame["read"] <= 30 * pixels
        assert frame["covered"] <= 2 * pixels


def test_beyond_that_short_events_merge_and_long_ones_stay(large):
    timeline = data_of(export(large.db))["timeline"]
    items, grain = timeline["items"], timeline["grain_ns"]
    assert len(items) <= ITEMS_MAX < timeline["events"] == events_in(timeline) == 210_000
    assert max(item[2] for item in items if len(item) > 10) <= grain
    longer = large.value(f"SELECT count(*) FROM timeline WHERE duration_ns > {grain}")
    assert sum(item[2] > grain for item in items) == longer > 0


@pytest.fixture(scope="module")
def wordy(tmp_path_factory):
    """Few events, but with more text than a page holds."""
    with planting(tmp_path_factory.mktemp("w")) as node:
        for pid in range(1, 4):
            job = node.spawn(pid=pid)
            for i in range(3000):
                job.nvtx(f"{i} {pid} ".ljust(999, "."), i * 10 * US, (9 if i == 567 else 5) * US)
    return node.db, export(node.db)


@pytest.mark.sanitized
def test_names_take_bounded_room(wordy):
    _, page = wordy
    timeline = data_of(page)["timeline"]
    assert sum(map(len, timeline["labels"][1:])) <= 8 * MIB
    assert len(timeline["items"]) < events_in(timeline) == 9000
    assert sum(label.startswith("567 ") for label in timeline["labels"][1:]) == 3  # the longest


def test_an_aggregated_page_says_so_and_how_to_get_detail(browser, wordy):
    db, page = wordy
    browser.open(page)
    assert re.match(r"Aggregated\. [\d,]+ of 9,000 events", browser.texts("#aggregated")[0])
    browser.evaluate("view.show(0, 98000)")
    name, facts = tooltip(browser, point(browser, 7 * US, "NVTX, thread 1"))
    assert (name, facts["Span"], facts["Busy"]) == ("2 events, merged", "15.0 µs", "10.0 µs")
    detail = data_of(export(db, *browser.texts("#aggregated code")[0].split()))["timeline"]
    assert (detail["grain_ns"], len(detail["items"])) == (0, 30)


@pytest.mark.parametrize(
    ("arguments", "cause", "status"),
    [
        (["--format", "html"], "name the file to create with -o", 2),
        (["--format", "gif", "-o", "a.html"], "there is no format 'gif'", 2),
        (["-o", "a.gif"], "cannot tell a format", 2),
        (["-o", "taken.html"], "taken.html already exists", 1),
        (["-o", "absent/a.html"], "cannot create absent/a.html: No such file", 1),
        (["-o", "a.html", "--db", "absent.db"], "absent.db", 1),
    ],
)
def test_bad_usage(node, folder, arguments, cause, status):
    (folder / "taken.html").write_text("mine")
    assert_refused(folder, ["export", "--db", node.db, *arguments], cause, status=status)


def test_a_page_that_cannot_be_written_leaves_nothing(node, folder):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    arguments = ["export", "--db", node.db, "--pid", "40", "-o", "a.html"]
    assert_refused(folder, arguments, "cannot write a.html: File too large", preexec_fn=limit)
    user = unprivileged(folder)
    folder.chmod(0o555)
    assert_refused(folder, arguments, "cannot create a.html: Permission denied", **user)
    folder.chmod(0o755)
