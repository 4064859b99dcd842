"""What a running process uses, from /proc."""

from collections import Counter
from pathlib import Path


def cpu_ns_by_thread(pid):
    """Each thread's time on a core, under its name and id."""
    spent = Counter()
    for task in Path(f"/proc/{pid}/task").iterdir():
        name = (task / "comm").read_text().strip()
        spent[f"{name} {task.name}"] = int((task / "schedstat").read_text().split()[0])
    return spent


def cpu_ns(pid, thread_prefix=""):
    return sum(ns for name, ns in cpu_ns_by_thread(pid).items() if name.startswith(thread_prefix))
