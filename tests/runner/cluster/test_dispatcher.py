import json
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import pytest

import fimbench
from fimbench.storage.store import read_run

distributed = pytest.importorskip("distributed")


@pytest.fixture
def cluster(workspace, tmp_path_factory):
    """A real scheduler and two workers on loopback, in a directory that holds none of the files."""
    worker_directory = tmp_path_factory.mktemp("workers")
    options = {"module": "dask", "cwd": worker_directory, "stderr": subprocess.DEVNULL}
    loopback = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
    scheduler_file = worker_directory / "scheduler.json"
    workspace.start_process(
        "scheduler", *loopback, "--port", 0, "--scheduler-file", scheduler_file, **options
    )
    workspace.wait_until(
        lambda: scheduler_file.exists() and scheduler_file.read_text().strip().endswith("}")
    )
    address = json.loads(scheduler_file.read_text())["address"]
    workers = [
        workspace.start_process("worker", address, *loopback, "--no-nanny", **options)
        for _ in range(2)
    ]
    with distributed.Client(address) as client:
        client.wait_for_workers(2, timeout=120)
    return address, workers


def list_digests(stored):
    return sorted(
        (trial.case, trial.algorithm, trial.round, trial.steps[0].digest) for trial in stored.trials
    )


def has_child_process(workspace, worker):
    return any(process.info["ppid"] == worker.pid for process in workspace.list_processes())


def test_a_cluster_matches_a_local_run_though_a_worker_is_killed(workspace, cluster):
    address, workers = cluster
    local = workspace.run(
        "eclat", workspace.build_entry("waits", seconds=0.2), supports=[0.3, 0.2, 0.1], repeats=2
    )
    (workspace.directory / "spans").unlink()
    runners = [
        workspace.start_process(
            "run", workspace.spec_path, "--out", out, "--scheduler", address, stderr=subprocess.PIPE
        )
        for out in ("one", "two")
    ]
    workspace.wait_until(lambda: (workspace.directory / "spans").exists())
    next(worker for worker in workers if has_child_process(workspace, worker)).kill()
    stderr = "".join(runner.communicate(timeout=180)[1] for runner in runners)
    assert [runner.returncode for runner in runners] == [0, 0], stderr
    assert "Lost a worker" in stderr
    for out in "one", "two":
        remote = read_run(workspace.directory / out)
        assert list_digests(remote) == list_digests(local)
        assert {trial.hardware for trial in remote.trials} == {
            worker.hardware for worker in remote.manifest.workers
        }
    lines = (workspace.directory / "spans").read_text().splitlines()
    spans = sorted(tuple(map(float, line.split())) for line in lines)
    assert all(earlier[1] <= later[0] for earlier, later in pairwise(spans))


def test_miners_on_workers_end_with_a_killed_run(workspace, cluster):
    address, workers = cluster
    workspace.write_spec(workspace.build_entry("hangs"))
    runner = workspace.start_process(
        "run", workspace.spec_path, "--scheduler", address, stderr=subprocess.DEVNULL
    )
    workspace.wait_until(
        lambda: any(
            "sleep(600)" in " ".join(process.info["cmdline"] or [])
            for process in workspace.list_processes()
        )
    )
    runner.kill()
    workspace.wait_until(lambda: len(workspace.list_processes()) == 1 + len(workers))


def test_automatic_rounds_work_on_a_cluster(workspace, cluster):
    workspace.write_spec("eclat", workspace.build_entry("waits", seconds=0.4), repeats="auto")
    rounds = fimbench.run(
        workspace.spec_path, out=workspace.run_directory, scheduler=cluster[0]
    ).summary.rounds.tolist()
    assert 2 <= rounds[1] < 20  # At 0.4 s a round, every time budget ends before round 20.


def test_a_run_whose_workers_are_all_gone_times_out_and_can_be_resumed(
    workspace, cluster, monkeypatch
):
    monkeypatch.setattr("fimbench.runner.cluster.dispatcher.NO_WORKER_TIMEOUT_SECONDS", 1)
    address, workers = cluster
    workspace.write_spec(workspace.build_entry("waits", seconds=1))
    with ThreadPoolExecutor() as pool:
        run = pool.submit(
            fimbench.run, workspace.spec_path, out=workspace.run_directory, scheduler=address
        )
        workspace.wait_until(
            lambda: any(has_child_process(workspace, worker) for worker in workers)
        )
        for worker in workers:
            worker.kill()
        with pytest.raises(fimbench.InputError, match=r"workers have been gone.*--resume"):
            run.result(timeout=120)
    assert len(workspace.resume().trials) == 1


def test_a_tls_address_without_certificates_is_explained(workspace):
    workspace.write_spec("eclat")
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"tls://127.0.0.1:{server.getsockname()[1]}"
        with pytest.raises(fimbench.InputError, match="needs certificates"):
            fimbench.run(workspace.spec_path, out=workspace.run_directory, scheduler=address)
