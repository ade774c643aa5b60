import os
import random
import stat
from functools import partial

import pytest

from rsa_lab import PublicKey, generate_key
from rsa_lab.atomic import draft_of
from rsa_lab.cluster import trials
from rsa_lab.cluster.errors import RankFailed
from rsa_lab.cluster.files import FileJob
from rsa_lab.schemes.container import ContainerError
from tests.cluster.conftest import ranks_and_helpers
from tests.cluster.tasks import SmallChunks, Stalling

KEY = generate_key(1024, seed=1)
CAPACITY = 128 - 66

pytestmark = pytest.mark.usefixtures("no_process_left")


def encrypted_file(folder, size, ranks=None):
    (folder / "plain").write_bytes(random.Random(size).randbytes(size))
    FileJob(KEY.public_key, folder / "plain", SmallChunks()).run(folder / "sealed", ranks=ranks)
    return folder / "sealed"


def names(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.mark.usefixtures("mpi")
@pytest.mark.parametrize("size", [0, 1, CAPACITY - 1, CAPACITY, CAPACITY + 1, 5000])
def test_a_file_encrypted_on_three_ranks_decrypts_on_any_number(tmp_path, size):
    sealed = encrypted_file(tmp_path, size, ranks=3)
    for ranks in (None, 1, 2):
        done = []
        FileJob(KEY, sealed, SmallChunks()).run(
            tmp_path / f"on {ranks}", ranks=ranks, progress=done.append
        )
        assert (tmp_path / f"on {ranks}").read_bytes() == (tmp_path / "plain").read_bytes()
        assert sum(done) == sealed.stat().st_size


@pytest.mark.usefixtures("mpi")
def test_damage_found_by_another_rank_is_named_and_leaves_no_output(tmp_path):
    sealed = encrypted_file(tmp_path, 200)
    sealed.write_bytes(sealed.read_bytes()[:-10] + bytes(10))
    with pytest.raises(ContainerError, match="is damaged"):
        FileJob(KEY, sealed).run(tmp_path / "out", ranks=2)
    assert names(tmp_path) == ["plain", "sealed"]


@pytest.mark.usefixtures("mpi")
def test_a_killed_rank_leaves_the_old_output_and_no_secret_was_in_sight(tmp_path):
    sealed, in_sight = encrypted_file(tmp_path, 100), []

    def kill_a_rank(_):
        if not in_sight:
            family = ranks_and_helpers()
            in_sight.extend(f"{p.cmdline()} {p.environ()}" for p in family)
            next(
                p for p in family if not p.children() and "rsa_lab.cluster.worker" in p.cmdline()
            ).kill()

    (tmp_path / "out").write_text("precious")
    slow = FileJob(KEY, sealed, Stalling())
    with pytest.raises(RankFailed, match="killed"):
        slow.run(tmp_path / "out", ranks=2, overwrite=True, progress=kill_a_rank)
    assert (tmp_path / "out").read_text() == "precious"
    assert names(tmp_path) == ["out", "plain", "sealed"]
    assert not any(text in "".join(in_sight) for text in (str(KEY.d), f"{KEY.d:x}", "@rsa-lab@"))


@pytest.mark.usefixtures("mpi")
def test_the_decryption_of_a_file_is_timed_on_each_rank_count():
    seconds = trials.file_decryption_seconds(KEY, [1, 2], size=1000, repeats=2, backend="gmp")
    assert {ranks: len(times) for ranks, times in seconds.items()} == {1: 2, 2: 2}


def test_a_file_that_appears_during_the_work_is_not_replaced(tmp_path):
    with pytest.raises(FileExistsError), draft_of(tmp_path / "out", overwrite=False):
        (tmp_path / "out").write_text("precious")
    assert (tmp_path / "out").read_text() == "precious"
    assert names(tmp_path) == ["out"]


def test_replacing_a_file_keeps_its_mode_and_the_links_to_it(tmp_path):
    (tmp_path / "real").touch(0o640)
    (tmp_path / "link").symlink_to("real")
    with draft_of(tmp_path / "link", overwrite=True) as draft:
        draft.write_text("new")
    assert (tmp_path / "real").read_text() == "new"
    assert stat.S_IMODE((tmp_path / "real").stat().st_mode) == 0o640


@pytest.mark.parametrize(("ranks", "replacing"), [(None, False), (None, True), (2, True)])
def test_a_plaintext_and_its_draft_are_private(tmp_path, request, ranks, replacing):
    def note_modes(_):
        modes.update(stat.S_IMODE(path.stat().st_mode) for path in tmp_path.glob(".*.partial"))

    if ranks:
        request.getfixturevalue("mpi")
    request.addfinalizer(partial(os.umask, os.umask(0)))
    sealed, out, modes = encrypted_file(tmp_path, 5000), tmp_path / "out", set()
    if replacing:
        out.touch(0o666)
    FileJob(KEY, sealed, SmallChunks()).run(out, ranks=ranks, overwrite=True, progress=note_modes)
    assert modes == {stat.S_IMODE(out.stat().st_mode)} == {0o600}
    assert stat.S_IMODE(sealed.stat().st_mode) == 0o666


def test_a_weak_key_is_refused_before_any_rank_starts(tmp_path):
    (tmp_path / "plain").touch()
    with pytest.raises(ValueError, match="has a factor"):
        FileJob(PublicKey(3 * KEY.n, KEY.e), tmp_path / "plain").run(tmp_path / "out", ranks=10**6)
    assert names(tmp_path) == ["plain"]


def test_only_a_regular_file_is_ever_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(OSError, match="Not a regular"), draft_of(tmp_path / "pipe", overwrite=True):
        pass
