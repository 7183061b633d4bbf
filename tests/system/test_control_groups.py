import pytest

from fimbench.measure import cores, memory_counters
from fimbench.system import control_groups


@pytest.fixture
def mock_cgroups(tmp_path, monkeypatch):
    def write_hierarchy(membership, files):
        for name, text in (files | {"membership": membership}).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        monkeypatch.setattr(control_groups, "_MEMBERSHIP", tmp_path / "membership")
        monkeypatch.setattr(control_groups, "_HIERARCHY", tmp_path)
        control_groups._find_quota_files.cache_clear()

    yield write_hierarchy
    control_groups._find_quota_files.cache_clear()


def test_version_1_inside_a_container(mock_cgroups):
    files = {
        "memory/memory.limit_in_bytes": "1000\n",
        "memory/memory.usage_in_bytes": "400\n",
        "memory/memory.stat": "cache 9\ntotal_inactive_file 100\n",
        "cpu,cpuacct/cpu.cfs_quota_us": "50000\n",
        "cpu,cpuacct/cpu.cfs_period_us": "100000\n",
    }
    mock_cgroups("4:memory:/docker/abc\n2:cpu,cpuacct:/docker/abc\n0::/\n", files)
    assert (control_groups.read_memory_headrooms(), cores.count_usable_cores()) == ([700], 1)


def test_version_2_with_the_limit_on_a_parent(mock_cgroups):
    files = {"job/step/memory.max": "max\n", "job/step/cpu.max": "max 100000\n"}
    files |= {"job/memory.max": "1000", "job/memory.current": "300", "job/memory.stat": "anon 1"}
    mock_cgroups("0::/job/step\n", files | {"job/cpu.max": "150000 100000\n"})
    assert (control_groups.read_memory_headrooms(), control_groups.read_cpu_quotas()) == (
        [700],
        [1.5],
    )


@pytest.mark.skipif(memory_counters.METHOD != "VmHWM", reason="reads Linux's process status")
def test_the_status_of_a_user_in_many_groups_is_read_whole(tmp_path):
    groups = "1234567890 " * 2000
    (tmp_path / "status").write_text(
        f"Groups:\t{groups}\nVmHWM:\t3 kB\nVmRSS:\t2 kB\nRssAnon:\t1 kB"
    )
    assert memory_counters.read_memory_sizes(f"..{tmp_path}") == (3072, 2048, 1024)


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/job\n", {"job/cpu.max": "150000 100000", "job/cpu.stat": "usage_usec 2500000\n"}),
        (
            "2:cpuacct:/job\n1:cpu:/job\n",
            {
                "cpu/job/cpu.cfs_quota_us": "150000",
                "cpu/job/cpu.cfs_period_us": "100000",
                "cpuacct/job/cpuacct.usage": "2500000000",
            },
        ),
    ],
)
def test_the_cpu_usage_under_a_quota_is_read(mock_cgroups, membership, files):
    mock_cgroups(membership, files)
    assert control_groups.read_quota_usage() == (1.5, 2.5)
