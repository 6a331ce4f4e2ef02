"""The memory check respects the limits of the process and of its container."""

import psutil
import pytest

from widelda.machine import memory

GB = 10**9


@pytest.mark.parametrize(
    ("line", "folder", "limit_file", "use_file", "cache"),
    [
        ("0::/job/step", "job", "memory.max", "memory.current", "inactive_file"),
        (
            "4:memory:/not/visible",
            "memory",
            "memory.limit_in_bytes",
            "memory.usage_in_bytes",
            "total_inactive_file",
        ),
    ],
)
def test_a_control_group_above_the_process_limits_it(
    line, folder, limit_file, use_file, cache, tmp_path, monkeypatch
):
    (tmp_path / folder / "step").mkdir(parents=True)
    (tmp_path / folder / "step" / limit_file).write_text("max\n")
    files = {limit_file: GB, use_file: 9 * GB // 10, "memory.stat": f"anon 5\n{cache} {GB // 5}"}
    for name, text in files.items():
        (tmp_path / folder / name).write_text(f"{text}\n")
    (tmp_path / "cgroup").write_text(f"7:cpu,cpuacct:/\n{line}\n")
    monkeypatch.setattr(memory, "_MEMBERSHIPS", tmp_path / "cgroup")
    monkeypatch.setattr(memory, "_CGROUPS", tmp_path)
    assert memory.fits_in_memory(0.25 * GB)
    with pytest.raises(MemoryError, match=r"0\.5 GB of memory, and 0\.3 GB is free"):
        memory.require_memory(0.5 * GB, "This", "")


@pytest.mark.skipif(not hasattr(psutil, "RLIMIT_AS"), reason="this system has no such limit")
def test_a_limit_on_the_address_space_counts():
    process = psutil.Process()
    before = process.rlimit(psutil.RLIMIT_AS)
    process.rlimit(psutil.RLIMIT_AS, (process.memory_info().vms + GB // 2, before[1]))
    try:
        assert memory.fits_in_memory(0.25 * GB)
        assert not memory.fits_in_memory(0.75 * GB)
    finally:
        process.rlimit(psutil.RLIMIT_AS, before)
