import struct
from collections import namedtuple

import psutil
import pytest

from fimbench.measure import machine_load
from fimbench.measure.cores import choose_cpus
from fimbench.measure.cpu_topology import parse_cpu_sets, read_sysfs_topology
from fimbench.measure.machine_load import LoadSnapshot

# Two fast cores with two hardware threads each, and four slow cores.
SIBLINGS = ["0-1", "0-1", "2,3", "2,3", "4", "5", "6", "7"]
ALL_CPUS = list(range(8))
CpuTimes = namedtuple("CpuTimes", "user idle")


def build_cpu_files(file_name, values):
    return {f"system/cpu/cpu{cpu}/{file_name}": value for cpu, value in enumerate(values)}


def build_topology(directory, files):
    files = files | build_cpu_files("topology/thread_siblings_list", SIBLINGS)
    for name, value in (files | {"system/cpu/online": "0-7"}).items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(f"{value}\n")
    return read_sysfs_topology(directory)


def assert_fast_cores_come_first(topology):
    assert choose_cpus(1, ALL_CPUS, topology, current_cpu=6) == [3]
    assert choose_cpus(1, ALL_CPUS, topology, current_cpu=0) == [0]
    assert choose_cpus(3, ALL_CPUS, topology, current_cpu=None) == [3, 1, 7]
    assert choose_cpus(2, [0, 2, 5], topology, current_cpu=5) == [2, 0]


@pytest.mark.parametrize(
    "files",
    [
        {"cpu_atom/cpus": "4-7"},
        build_cpu_files("cpu_capacity", [1024] * 4 + [446] * 4),
        build_cpu_files("cpufreq/cpuinfo_max_freq", [5100, 5100, 5000, 5000] + [3300] * 4),
    ],
    ids=["intel", "arm", "amd"],
)
def test_linux_prefers_fast_cores(tmp_path, files):
    assert_fast_cores_come_first(build_topology(tmp_path, files))


def test_windows_prefers_fast_cores():
    entries = [
        struct.pack("<IIIH6B12x", 32, 0, 256 + cpu, 0, cpu, int(siblings[0]), 0, 0, cpu < 4, 0)
        for cpu, siblings in enumerate(SIBLINGS)
    ]
    assert_fast_cores_come_first(parse_cpu_sets(b"".join(entries)))


def test_equal_cores_keep_the_current_cpu_and_avoid_its_sibling(tmp_path):
    topology = build_topology(tmp_path, {})
    assert choose_cpus(1, ALL_CPUS, topology, current_cpu=6) == [6]
    assert choose_cpus(2, [0, 1, 2, 3], topology, current_cpu=2) == [2, 1]


@pytest.mark.parametrize(
    ("allowed", "quota", "busy_cpus", "container_seconds", "expected_seconds"),
    [
        ([0, 1], None, [0, 2, 3, 4, 5, 6, 7], 0, 0),
        ([0, 1], None, [0, 1], 0, 10),
        (ALL_CPUS, 2, [0, 1, 2, 3, 4], 10, 0),
        (ALL_CPUS, 2, [0, 1], 20, 10),
        (ALL_CPUS, 2, ALL_CPUS, 10, 10),
    ],
)
def test_other_load_counts_only_the_containers_cores(
    monkeypatch, allowed, quota, busy_cpus, container_seconds, expected_seconds
):
    """The trial keeps one core busy for 10 s."""
    monkeypatch.setattr(machine_load, "get_allowed_cpus", lambda: allowed)
    monkeypatch.setattr(machine_load, "get_topology", dict)

    def read_activity(seconds, usage):
        times = [CpuTimes(seconds * (cpu in busy_cpus), 5) for cpu in ALL_CPUS]
        monkeypatch.setattr(psutil, "cpu_times", lambda percpu: times)
        monkeypatch.setattr(machine_load, "read_quota_usage", lambda: quota and (quota, usage))
        return LoadSnapshot.capture()._replace(seconds=seconds, process_cpu_seconds=0)

    before, after = read_activity(0, 0), read_activity(10, container_seconds)
    assert after.compute_other_cpu_seconds(before, trial_cpu_seconds=10) == expected_seconds
