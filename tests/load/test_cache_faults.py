"""A cache that cannot be written. Damaged entries are in `tests/cache`."""

import pytest

PROGRAM = """
        import ctypes, resource
        from pathlib import Path

        def run(*numbers):
            for number in numbers:
                Workload("kernel", number).check()

        def files():
            return {path.name: path.stat().st_size for path in folder.iterdir() if path.name != "tally"}

        run(1)
        (folder,) = Path(os.environ["TREADLE_CACHE_DIR"]).iterdir()
        before = files()
"""


@pytest.fixture
def with_cache(script, tmp_path):
    return lambda text: script(PROGRAM + text, TREADLE_CACHE="1", TREADLE_CACHE_DIR=str(tmp_path / "cache"))


def test_a_full_disk_leaves_nothing_behind(with_cache):
    text = """
        for room in (0, 100):
            resource.setrlimit(resource.RLIMIT_FSIZE, (room, resource.RLIM_INFINITY))
            run(1, 2)
        print(files() == before)
    """
    assert with_cache(text) == ["True"]


def test_a_process_that_is_killed_in_the_middle_of_an_entry(with_cache):
    text = """
        def die_writing():
            signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
            run(2)

        assert in_child(die_writing) == -signal.SIGXFSZ
        print(*(size for name, size in files().items() if name not in before))
        run(2, 2, 1)
        print(len(files()) - len(before))
        treadle._native.clear_cache()
        print(files())
    """
    assert with_cache(text) == ["100", "2", "{}"]


def test_a_read_only_cache_is_still_read(with_cache):
    text = """
        for path in [*folder.iterdir(), folder]:
            path.chmod(0o500)
        # With no capabilities, even root obeys the modes. The header is a version and this thread.
        assert ctypes.CDLL(None).capset((ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()) == 0
        (entry,) = before
        os.utime(folder / entry, (0, 0))
        run(1, 2)
        print(files() == before, (folder / entry).stat().st_mtime > 0)
        folder.chmod(0o700)
    """
    assert with_cache(text) == ["True True"]


def test_files_of_the_wrong_kind(with_cache):
    text = """
        for make in (os.mkfifo, lambda path: path.symlink_to("/dev/zero"), os.mkdir):
            for path in [*folder.iterdir()]:
                path.unlink()
                make(path)
            run(1, 2)
        print(files().keys() == before.keys())
    """
    assert with_cache(text) == ["True"]
