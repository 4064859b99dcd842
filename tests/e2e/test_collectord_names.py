"""Not run under TSan, which holds back the signal that stops the demangler."""

from harness.wire import T0, Agent, kernels, spans

# Left alone, libiberty takes exponential time to print the first and to parse the second.
SLOW_NAMES = [
    b"_Z1fDpFv1AFvS_S_E"
    + b"".join(b"FvS%c_S%c_E" % (id_, id_) for id_ in b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ")
    + b"E",
    b"_ZN1A" + b"cvT_IN1A" * 40 + b"1bE" + b"E" * 79 + b"v",
]


def test_names_that_would_hang_the_demangler_stay_mangled(collector):
    names = [name + b"i" * extra for name in SLOW_NAMES for extra in range(2000)]
    Agent(collector.socket).finish(**kernels([T0], b"_Z4stepv"))
    Agent(collector.socket).finish(
        texts=names,
        origins={"rows": 1},
        shapes={"rows": len(names), "name": range(1, len(names) + 1)},
        kernels={"work": {"spans": spans([T0] * len(names))}, "shape": range(len(names))},
    )
    assert collector.column("SELECT name FROM kernels WHERE process_id = 1") == ["step()"]
    assert collector.value("SELECT count(*) FROM kernels WHERE name = mangled_name") == len(names)
