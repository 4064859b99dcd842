"""Each kind of CUPTI record becomes exactly the right row."""

import pytest

from harness.standin import COUNTED, play

MS = 1_000_000
GIB = 1 << 30
CARD_A, CARD_B, INSTANCE = (bytes(range(n, n + 16)).hex() for n in (0x00, 0xA0, 0x40))
TWO_GPUS = f"device uuid={CARD_A} name=A\ndevice uuid={CARD_B} name=B\n"
EVERY_KIND = """
    init
    alloc 0x1000
    kernel _Z4stepv
    memcpy h2d
    memset
    um gpu_fault
    um h2d
    um throttling
    sync
    free 0x1000
"""


def gpu_numbers(collector):
    return dict(collector.rows("SELECT name, gpu FROM gpus"))


def digits(uuid):
    return uuid and uuid.removeprefix("GPU-").removeprefix("MIG-").replace("-", "")


@pytest.mark.sanitized
@pytest.mark.parametrize("version", [130001, 19])
def test_every_kind_reaches_the_timeline(collector, version):
    job = play(collector, f"version {version}" + EVERY_KIND)
    rows = collector.rows("SELECT category, name FROM timeline WHERE category != 'api_call'")
    assert sorted(rows) == [
        ("allocation", "device"),
        ("kernel", "step()"),
        ("memcpy", "H2D"),
        ("memset", "memset"),
        ("um_event", "throttling"),
        ("um_fault", "gpu"),
        ("um_migration", "H2D"),
    ]
    assert [category for category in COUNTED if not job.counts[category]] == ["graph_launch"]
    assert collector.column("SELECT cupti_version FROM processes") == [version]
    assert collector.rows("SELECT * FROM losses") == []
    assert collector.column("SELECT message FROM diagnostics") == []


def test_kernel(collector):
    mangled = "_ZN3net6matmulILi16EEEvPKfPf"
    job = play(
        collector,
        f"init\ncorrelation 41\nkernel {mangled} context=3 stream=21 start=2ms dur=1500 "
        "grid=2147483647,5,6 block=32,4,2 registers=255 static_shared=2048 dynamic_shared=65536",
    )
    start = job.origin_ns + 2 * MS
    assert collector.rows(
        """SELECT context, stream, start_ns, end_ns, duration_ns, correlation_id, graph_id,
                  graph_node_id FROM kernels"""
    ) == [(3, 21, start, start + 1500, 1500, 41, None, None)]
    assert collector.rows(
        """SELECT grid_x, grid_y, grid_z, block_x, block_y, block_z, registers,
                  static_shared_bytes, dynamic_shared_bytes FROM kernels"""
    ) == [(2147483647, 5, 6, 32, 4, 2, 255, 2048, 65536)]
    [(name, short_name, mangled_name)] = collector.rows(
        "SELECT name, short_name, mangled_name FROM kernels"
    )
    assert (name, mangled_name) == ("void net::matmul<16>(float const*, float*)", mangled)
    assert short_name.removeprefix("net::") == "matmul"


def test_one_kernel_keeps_each_of_its_launch_shapes(collector):
    sizes = range(1, 301)
    play(collector, "init\n" + "".join(f"kernel k grid={n} block=1,{n}\n" for n in sizes))
    assert collector.rows("SELECT name, grid_x, block_y FROM kernels ORDER BY start_ns") == [
        ("k", n, n) for n in sizes
    ]


def test_copies(collector):
    job = play(
        collector,
        f"""init
        memcpy h2d bytes={5 * GIB} start=1ms dur=10
        memcpy d2h bytes=2 dst=pinned start=2ms dur=20
        memcpy d2d bytes=3 src=managed dst=device_static start=3ms dur=30
        memcpy h2h bytes=4 src=pinned start=4ms dur=40
        memcpy h2a bytes=5 start=5ms dur=50
        memcpy a2h bytes=6 start=6ms dur=60
        memcpy a2d bytes=7 start=7ms dur=70""",
    )
    gpu = collector.value("SELECT gpu FROM gpus")
    assert collector.rows(
        """SELECT start_ns - ?, duration_ns, kind, bytes, src_memory, dst_memory, src_gpu, dst_gpu
           FROM memcpys ORDER BY start_ns""",
        job.origin_ns,
    ) == [
        (1 * MS, 10, "H2D", 5 * GIB, "pageable", "device", None, gpu),
        (2 * MS, 20, "D2H", 2, "device", "pinned", gpu, None),
        (3 * MS, 30, "D2D", 3, "managed", "device_static", gpu, gpu),
        (4 * MS, 40, "H2H", 4, "pinned", "pageable", None, None),
        (5 * MS, 50, "H2D", 5, "pageable", "array", None, gpu),
        (6 * MS, 60, "D2H", 6, "array", "pageable", gpu, None),
        (7 * MS, 70, "D2D", 7, "array", "device", gpu, gpu),
    ]


def test_memsets(collector):
    play(
        collector,
        """init
        memset bytes=512 value=0xffffffff stream=9 dur=7
        memset bytes=1 memory=managed""",
    )
    assert collector.rows(
        "SELECT bytes, value, memory, stream, duration_ns FROM memsets ORDER BY bytes"
    ) == [(1, 0, "managed", 7, 1000), (512, 0xFFFFFFFF, "device", 9, 7)]


def test_peer_copies_name_both_gpus(collector):
    play(
        collector,
        TWO_GPUS
        + """init
        memcpy bytes=1 gpu=0 src_gpu=0 dst_gpu=1
        memcpy bytes=2 gpu=0 src_gpu=1 dst_gpu=0
        memcpy bytes=3 gpu=1 src_gpu=1 dst_gpu=0""",
    )
    a, b = map(gpu_numbers(collector).get, "AB")
    assert collector.rows(
        "SELECT kind, gpu, src_gpu, dst_gpu, src_memory, dst_memory FROM memcpys ORDER BY bytes"
    ) == [("P2P", *gpus, "device", "device") for gpus in [(a, a, b), (a, b, a), (b, b, a)]]


def test_a_gpu_is_known_by_uuid_whatever_its_ordinal(collector):
    work = "init\nkernel first gpu=0\nkernel second gpu=1"
    swapped = "\n".join(reversed(TWO_GPUS.splitlines())) + "\n"
    one, two = play(collector, TWO_GPUS + work), play(collector, swapped + work)
    assert collector.rows(
        """SELECT pid, k.name, g.name FROM kernels k JOIN gpus g USING (gpu)
           JOIN processes USING (process_id) ORDER BY process_id, k.name"""
    ) == [
        (one.pid, "first", "A"),
        (one.pid, "second", "B"),
        (two.pid, "first", "B"),
        (two.pid, "second", "A"),
    ]
    assert collector.value("SELECT count(*) FROM gpus") == 2


def test_gpus(collector):
    play(
        collector,
        f"""device uuid={CARD_A} name=Big%20One cc=12.1 bytes={80 * GIB}
        device uuid={CARD_B} mig_uuid={INSTANCE} name=Slice cc=9.0 bytes={10 * GIB}
        init
        kernel k gpu=0
        kernel k gpu=1""",
    )
    rows = collector.rows(
        """SELECT uuid, parent_uuid, name, compute_capability, memory_bytes FROM gpus
           WHERE gpu IN (SELECT gpu FROM kernels) ORDER BY name"""
    )
    assert [(digits(uuid), digits(parent), *rest) for uuid, parent, *rest in rows] == [
        (CARD_A, None, "Big One", "12.1", 80 * GIB),
        (INSTANCE, CARD_B, "Slice", "9.0", 10 * GIB),
    ]


def test_unified_memory_faults(collector):
    job = play(
        collector,
        TWO_GPUS
        + """init
        um cpu_fault address=0x7f0000001000 access=write start=1ms
        um gpu_fault address=0x7f0000002000 access=atomic gpu=1 groups=5 start=2ms dur=70""",
    )
    assert collector.rows(
        """SELECT side, gpu, start_ns - ?, duration_ns, address, access, fault_groups
           FROM um_faults ORDER BY start_ns""",
        job.origin_ns,
    ) == [
        ("cpu", None, 1 * MS, 0, 0x7F0000001000, "write", 1),
        ("gpu", gpu_numbers(collector)["B"], 2 * MS, 70, 0x7F0000002000, "atomic", 5),
    ]
    on_cpu, on_gpu = collector.column("SELECT site FROM um_faults ORDER BY start_ns")
    assert "playjob+0x" in on_cpu and "playjob_site" in on_cpu
    assert on_gpu is None


def test_unified_memory_migrations(collector):
    play(
        collector,
        TWO_GPUS
        + """init
        um h2d address=1 bytes=4096 gpu=1 cause=prefetch dur=11
        um d2h address=2 bytes=8192 gpu=1 cause=coherence dur=12
        um d2h address=3 bytes=65536 gpu=0 cause=eviction dur=13
        um d2d address=4 bytes=4096 src_gpu=1 dst_gpu=0 cause=access_counters dur=14
        um h2d address=5 bytes=4096 gpu=0 cause=user dur=15""",
    )
    a, b = map(gpu_numbers(collector).get, "AB")
    assert collector.rows(
        """SELECT address, kind, src_gpu, dst_gpu, bytes, cause, duration_ns FROM um_migrations
           ORDER BY address"""
    ) == [
        (1, "H2D", None, b, 4096, "prefetch", 11),
        (2, "D2H", b, None, 8192, "coherence", 12),
        (3, "D2H", a, None, 65536, "eviction", 13),
        (4, "D2D", b, a, 4096, "access_counters", 14),
        (5, "H2D", None, a, 4096, "user", 15),
    ]


def test_unified_memory_events(collector):
    play(
        collector,
        TWO_GPUS
        + """init
        um thrashing address=1 bytes=65536 gpus=2
        um throttling address=2 bytes=0 gpu=1 dur=900
        um remote_map address=3 bytes=4096 src_gpu=0 dst_gpu=1 cause=policy""",
    )
    a, b = map(gpu_numbers(collector).get, "AB")
    *alone, (kind, gpu, peer, *rest) = collector.rows(
        "SELECT kind, gpu, peer_gpu, bytes, cause, duration_ns FROM um_events ORDER BY address"
    )
    assert alone == [("thrashing", b, None, 65536, None, 0), ("throttling", b, None, 0, None, 900)]
    assert (kind, {gpu, peer}, rest) == ("remote_map", {a, b}, [4096, "policy", 0])


def test_an_allocation_ends_at_its_own_release(collector):
    """The stand-in hands each release over before its allocation."""
    job = play(
        collector,
        f"""init
        free 0x9000 start=1
        alloc 0x1000 bytes={6 * GIB} start=10
        alloc 0x2000 bytes=2 memory=managed start=20
        free 0x1000 start=30 thread=1
        alloc 0x1000 bytes=3 start=40
        free 0x1000 start=50
        alloc 0x1000 bytes=4 start=60
        alloc 0x3000 bytes=5 memory=pinned start=70
        free 0x3000 memory=pinned start=80""",
    )
    assert collector.rows(
        "SELECT address, bytes, memory, start_ns - ?1, end_ns - ?1 FROM allocations ORDER BY 4",
        job.origin_ns,
    ) == [
        (0x1000, 6 * GIB, "device", 10, 30),
        (0x2000, 2, "managed", 20, None),
        (0x1000, 3, "device", 40, 50),
        (0x1000, 4, "device", 60, None),
        (0x3000, 5, "pinned", 70, 80),
    ]
    site = collector.value("SELECT DISTINCT site FROM allocations")
    assert "playjob+0x" in site and "playjob_site" in site
