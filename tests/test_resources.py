import os
from types import SimpleNamespace

import psutil
import pytest

from rsa_lab import resources
from rsa_lab.arithmetic.choice import thread_count
from rsa_lab.experiments.measure.implementations import on_cpu

GB = 1 << 30
V1 = "4:memory:/job/step\n3:cpu,cpuacct:/job/step\n0::/"
V2 = "0::/job/step"


@pytest.fixture
def node(tmp_path, monkeypatch):
    """Describe a node of 64 GB, on 8 CPUs of which this process may use 6, by its files."""

    def describe(groups, files):
        files = {f"sys/{name}": text for name, text in files.items()}
        for name, text in {"proc/self/cgroup": groups, **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")

    memory = SimpleNamespace(total=64 * GB, available=50 * GB)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: memory)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(6)), raising=False)
    monkeypatch.setattr(resources, "_ROOT", tmp_path)
    monkeypatch.setattr(resources, "cpu_quota", resources.cpu_quota.__wrapped__)
    return describe


@pytest.mark.parametrize(
    ("groups", "files", "cpus"),
    [
        (V2, {}, 6),
        (V2, {"job/step/cpu.max": "max 100000"}, 6),
        (V2, {"job/step/cpu.max": "900000 100000"}, 6),
        (V2, {"job/step/cpu.max": "400000 100000", "job/cpu.max": "250000 100000"}, 3),
        (V2, {"cpu.max": "10000 100000"}, 1),
        (V1, {"cpu/job/cpu.cfs_quota_us": -1, "cpu/job/cpu.cfs_period_us": 100000}, 6),
        (V1, {"cpu/cpu.cfs_quota_us": 100000, "cpu/cpu.cfs_period_us": 50000}, 2),
    ],
)
def test_usable_cpus_are_the_least_of_the_affinity_and_every_quota(node, groups, files, cpus):
    node(groups, {f"fs/cgroup/{name}": text for name, text in files.items()})
    assert resources.usable_cpus() == cpus


@pytest.mark.parametrize(("quota", "cores"), [("max", 4), ("200000", 2)])
def test_the_hardware_threads_of_a_core_count_once(node, quota, cores):
    files = {
        f"devices/system/cpu/cpu{cpu}/topology/thread_siblings_list": f"{cpu % 4},{cpu % 4 + 4}"
        for cpu in range(8)
    }
    node(V2, {**files, "fs/cgroup/cpu.max": f"{quota} 100000"})
    assert resources.physical_cores() == cores


@pytest.mark.parametrize(
    ("groups", "files", "usable", "free"),
    [
        (V2, {"job/memory.max": "max"}, 64, 50),
        (V1, {"memory/job/memory.limit_in_bytes": 2**63 - 4096}, 64, 50),
        (
            V2,
            {
                "job/step/memory.max": 16 * GB,
                "job/memory.max": 8 * GB,
                "job/memory.current": 7 * GB,
                "job/memory.stat": f"anon {4 * GB}\nactive_file {GB}\ninactive_file {2 * GB}",
            },
            8,
            4,
        ),
        (
            V1,
            {
                "memory/memory.limit_in_bytes": 4 * GB,
                "memory/memory.usage_in_bytes": 3 * GB,
                "memory/memory.stat": f"inactive_file 0\ntotal_inactive_file {GB}",
            },
            4,
            2,
        ),
    ],
)
def test_memory_is_bounded_by_every_group_and_cached_files_are_free(
    node, groups, files, usable, free
):
    node(groups, {f"fs/cgroup/{name}": text for name, text in files.items()})
    assert (resources.usable_memory(), resources.free_memory()) == (usable * GB, free * GB)


def test_the_family_tells_apart_cpus_that_share_a_name(node, tmp_path):
    node(V2, {})
    (tmp_path / "proc/cpuinfo").write_text("cpu family\t: 26\nmodel\t: 2\nmodel name\t: AMD EPYC\n")
    assert resources.cpu_model.__wrapped__() == "AMD EPYC"
    assert resources.cpu_family.__wrapped__().endswith(" (family 26, model 2)")


@pytest.mark.parametrize(
    ("omp", "numba", "threads"),
    [
        ("1", "", 1),
        ("", "3", 3),
        ("5", "2", 2),
        ("2", "5", 2),
        ("4,2", "", 4),
        (" 3 ", "", 3),
        ("64", "", 8),
        ("", "", 8),
        ("0", "-1", 8),
        ("many", "2", 2),
        ("1.5", ",", 8),
    ],
)
def test_a_workers_limits_lower_the_default_threads_and_nothing_else(
    omp, numba, threads, monkeypatch
):
    monkeypatch.setattr(resources, "allowed_cpus", lambda: set(range(8)))
    monkeypatch.setattr(resources, "cpu_quota", lambda: 8)
    monkeypatch.setenv("OMP_NUM_THREADS", omp)
    monkeypatch.setenv("NUMBA_NUM_THREADS", numba)
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    assert (thread_count(None), thread_count(6), resources.usable_cpus()) == (threads, 6, 8)
    assert on_cpu().backend().threads == 8
