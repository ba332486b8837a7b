"""The memory limits of Linux control groups, as containers, Slurm and systemd set them."""

import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

_PROCESS_DIRECTORY = Path("/proc/self")
#: By file system type (v2, v1): the limit's file, and the keys of ``memory.stat`` that count unreclaimable memory.
#: The usage files are unsuitable, since they include the page cache.
_MEMORY_FILES = {
    "cgroup2": ("memory.max", ("anon", "shmem")),
    "cgroup": ("memory.limit_in_bytes", ("total_rss", "total_shmem")),
}


def read_memory_limits() -> Iterator[tuple[int, int | None]]:
    """Yield the limit and the usage in bytes of this process's cgroup and of each ancestor that has a limit.

    The usage includes all processes in that cgroup, and is ``None`` if it cannot be read.
    """
    for file_system, directory in _find_cgroup_directories():
        limit_file, usage_keys = _MEMORY_FILES[file_system]
        statistics = dict(re.findall(r"^(\w+) (\d+)$", _read_text(directory / "memory.stat"), re.MULTILINE))
        usage = sum(int(statistics.get(key, 0)) for key in usage_keys) if usage_keys[0] in statistics else None
        # In v1, hierarchical_memory_limit also covers the ancestors above the mount point.
        for limit in (_read_text(directory / limit_file).strip(), statistics.get("hierarchical_memory_limit", "")):
            if limit.isdecimal():
                yield int(limit), usage


def _find_cgroup_directories() -> Iterator[tuple[str, Path]]:
    """Yield the file system type and directory of this process's memory cgroups and of their mounted ancestors."""
    cgroup_paths = {}
    for controllers, path in re.findall(r"^\d+:(.*?):(.*)$", _read_text(_PROCESS_DIRECTORY / "cgroup"), re.MULTILINE):
        if not controllers or "memory" in controllers.split(","):
            cgroup_paths["cgroup" if controllers else "cgroup2"] = PurePosixPath(path)
    for file_system, root, mount_point in _read_memory_mounts():
        path = cgroup_paths.get(file_system, root)
        # A container can mount its own cgroup as the root, while the path is relative to another namespace.
        parts = path.relative_to(root).parts if path.is_relative_to(root) else ()
        for depth in range(1 if ".." in parts else len(parts) + 1):
            yield file_system, mount_point.joinpath(*parts[:depth])


def _read_memory_mounts() -> Iterator[tuple[str, PurePosixPath, Path]]:
    """Yield the file system type, root cgroup and mount point of each hierarchy that can limit memory."""
    pattern = r"^\S+ \S+ \S+ (\S+) (\S+) .* - (cgroup2?) \S* (\S+)$"
    mounts = re.findall(pattern, _read_text(_PROCESS_DIRECTORY / "mountinfo"), re.MULTILINE)
    for root, mount_point, file_system, options in mounts:
        if file_system == "cgroup2" or "memory" in options.split(","):
            yield file_system, PurePosixPath(_unescape_path(root)), Path(_unescape_path(mount_point))


def _unescape_path(path: str) -> str:
    """Decode the octal escapes that ``mountinfo`` uses for white space and backslashes."""
    return re.sub(r"\\([0-7]{3})", lambda match: chr(int(match[1], 8)), path)


def _read_text(path: Path) -> str:
    """Return a file's content, or an empty string if it is absent or unreadable."""
    try:
        return path.read_text(errors="surrogateescape")
    except OSError:
        return ""
