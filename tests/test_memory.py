"""The memory guard, on fake ``/proc`` and cgroup directory trees."""

from types import SimpleNamespace

import psutil
import pytest

from pykeen_gnn import cgroups
from pykeen_gnn.errors import TooLargeError
from pykeen_gnn.memory import get_free_memory, require_memory

AVAILABLE, RESIDENT = 10_000, 7
V1_UNLIMITED = "9223372036854771712"
V1_MOUNT = "36 32 0:33 {root} {directory} rw,relatime shared:9 - cgroup cgroup rw,memory"
V2_MOUNT = "42 32 0:39 {root} {directory} rw,relatime - cgroup2 cgroup2 rw,nsdelegate"


@pytest.fixture
def create_tree(tmp_path, monkeypatch):
    process = SimpleNamespace(memory_info=lambda: SimpleNamespace(rss=RESIDENT, vms=0), rlimit=lambda _: (-1, -1))
    monkeypatch.setattr(psutil, "Process", lambda: process)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=AVAILABLE))
    monkeypatch.setattr(cgroups, "_PROCESS_DIRECTORY", tmp_path)

    def create_files(membership, mount, files, root="/"):
        directory = tmp_path / "mount point"
        (tmp_path / "cgroup").write_text(f"{membership}\n")
        escaped = str(directory).replace("\\", r"\134").replace(" ", r"\040")
        (tmp_path / "mountinfo").write_text(mount.format(root=root, directory=escaped) + "\n")
        for name, content in files.items():
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            (directory / name).write_text(f"{content}\n")

    return create_files


def test_v2_ancestor_limit_counts_other_processes_but_not_the_page_cache(create_tree):
    files = {
        "slurm/memory.max": "5000",
        "slurm/job/memory.max": "1000",
        "slurm/job/memory.stat": "anon 300\nfile 650\nshmem 50",
        "slurm/job/task/memory.max": "max",
        "slurm/other_job/memory.max": "10",
    }
    create_tree("0::/slurm/job/task", V2_MOUNT, files)
    assert get_free_memory() == 650
    with pytest.raises(TooLargeError):
        require_memory(651, "Training", "")


def test_v1_uses_the_memory_controllers_path(create_tree):
    files = {
        "memory.limit_in_bytes": V1_UNLIMITED,
        "slurm/job/memory.limit_in_bytes": "1000",
        "slurm/job/memory.stat": "rss 0\ntotal_cache 600\ntotal_rss 300\ntotal_shmem 50",
        "slurm/job/step/memory.limit_in_bytes": V1_UNLIMITED,
        "other/memory.limit_in_bytes": "10",
    }
    create_tree("5:cpu,cpuacct:/other\n4:memory:/slurm/job/step\n1:name=systemd:/other\n0::/other", V1_MOUNT, files)
    assert get_free_memory() == 650


def test_v1_limit_above_the_mount_point(create_tree):
    files = {"memory.limit_in_bytes": V1_UNLIMITED, "memory.stat": "hierarchical_memory_limit 1000\ntotal_rss 300"}
    create_tree("4:memory:/pod/container", V1_MOUNT, files, root="/pod/container")
    assert get_free_memory() == 700


@pytest.mark.parametrize(
    ("path", "root", "limit"),
    [
        ("/", "/", 1000),
        ("/docker/id", "/docker/id", 1000),
        ("/docker/id/job.scope", "/docker/id", 500),
        ("/unmounted", "/docker/id", 1000),
        ("/../mount point/job.scope", "/", 1000),
    ],
)
def test_a_containers_path_is_relative_to_the_mounts_root(path, root, limit, create_tree):
    create_tree(f"0::{path}", V2_MOUNT, {"memory.max": "1000", "job.scope/memory.max": "500"}, root)
    assert get_free_memory() == limit - RESIDENT


def test_without_cgroups_the_systems_available_memory_is_free(create_tree):
    assert get_free_memory() == AVAILABLE
