import os
import pty
import re
import resource
import shlex
import signal
import stat
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from rsa_lab import generate_key, load_key
from rsa_lab.commands.cli import main
from tests.arithmetic.cuda.emulator import emulator_environment
from tests.cluster.tasks import assert_all_end
from tests.openssl import openssl

TEXT = bytes(range(256)) * 20
COMMAND = [sys.executable, "-m", "rsa_lab"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """A working folder with a key pair, a file and its encryption."""
    monkeypatch.chdir(tmp_path)
    key = generate_key(1024, seed=1)
    key.save("key")
    key.public_key.save("key.pub")
    Path("plain").write_bytes(TEXT)
    assert run("encrypt --key key.pub plain sealed") == 0


def run(command):
    return main(command.split())


def contents():
    return {path.name: path.read_bytes() for path in Path().iterdir() if path.is_file()}


def test_a_new_key_pair_encrypts_and_decrypts_and_openssl_accepts_it():
    Path("password").write_text("open sesame\n")
    assert run("keygen --bits 1024 --password-file password new") == 0
    assert stat.S_IMODE(Path("new").stat().st_mode) == 0o600
    public = openssl("rsa", "-in", "new", "-passin", "file:password", "-pubout")
    assert public == Path("new.pub").read_bytes()
    assert run("encrypt --key new.pub --force plain sealed") == 0
    assert run("decrypt --key new --password-file password sealed out") == 0
    assert Path("out").read_bytes() == TEXT


@pytest.mark.parametrize(
    "content",
    [
        b"s\xc3\xa9 same",
        b"s\xc3\xa9 same \t\n",
        b"s\xc3\xa9 same\r\nmore\r\n",
        *map("sé same\n".encode, ["utf-8-sig", "utf-16"]),
    ],
)
def test_a_password_file_may_come_from_any_editor(content):
    load_key("key").save("locked", password="sé same")
    Path("password").write_bytes(content)
    assert run("decrypt --key locked --password-file password sealed out") == 0


def test_a_terminal_is_asked_for_the_password_and_shown_progress():
    load_key("key").save("locked", password="sesame")
    ours, theirs = pty.openpty()
    with subprocess.Popen(
        [*COMMAND, "decrypt", "--key", "locked", "sealed", "out"],
        stdin=theirs,
        stderr=theirs,
        start_new_session=True,
        env={**os.environ, "TQDM_NCOLS": "80", "TQDM_NROWS": "24"},
    ):
        assert b"Password for locked" in os.read(ours, 1000)
        os.write(ours, b"sesame\n")
    shown = os.read(ours, 1000)
    os.close(ours)
    os.close(theirs)
    assert b"0%|" in shown
    assert b"sesame" not in shown
    assert Path("out").read_bytes() == TEXT


@pytest.mark.usefixtures("mpi")
def test_ranks_compute_on_the_cuda_back_end():
    Path("plain").write_bytes(TEXT[:100])
    arguments = "encrypt --key key.pub --ranks 2 --backend cuda --force plain sealed"
    subprocess.run([*COMMAND, *arguments.split()], env=emulator_environment(), check=True)
    assert run("decrypt --key key sealed out") == 0
    assert Path("out").read_bytes() == TEXT[:100]


def test_the_input_may_be_a_pipe():
    subprocess.run([*COMMAND, "encrypt", "--key", "key", "/dev/stdin", "piped"], input=TEXT)
    assert run("decrypt --key key piped out") == 0
    assert Path("out").read_bytes() == TEXT


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("cat plain | {} --key key --password-file /dev/stdin /dev/stdin out", "read only once"),
        ("{} --key /dev/fd/0 /dev/stdin out < key", "read only once"),
        ("{} --key key --force plain /dev/stdout >> sealed", "An open stream"),
        (
            "mkdir in; ln -s /dev/fd/3 in/link; {} --key key --force plain in/link 3>> sealed",
            "An open stream",
        ),
    ],
)
def test_a_stream_is_not_read_twice_and_the_file_behind_one_is_not_replaced(line, complaint):
    before = contents()
    command = line.format(shlex.join([*COMMAND, "encrypt"]))
    done = subprocess.run(command, shell=True, capture_output=True, text=True)
    assert (done.returncode, contents()) == (2, before)
    assert complaint in done.stderr


@pytest.mark.parametrize(
    ("command", "complaint"),
    [
        ("keygen key", "key exists; give --force"),
        ("keygen other", "other.pub exists; give --force"),
        ("keygen --bits 100 new", "--bits must be from 768"),
        ("keygen --password-file empty new", "password, is empty"),
        ("keygen --force --password-file password password", "is the password file itself"),
        ("encrypt --key key plain sealed", "sealed exists; give --force"),
        ("encrypt --key key --force plain plain", "is the input itself"),
        ("encrypt --key key --force plain link", "is the input itself"),
        ("encrypt --key key --force plain key", "is the key itself"),
        ("encrypt --key key --force plain .", "Is a directory"),
        ("encrypt --key key . out", "Is a directory"),
        ("encrypt --key key missing out", "missing"),
        ("encrypt --key key plain nowhere/out", "nowhere/out"),
        ("encrypt --key plain plain out", "plain: not a key"),
        ("encrypt --key key --ranks 0 plain out", "ranks must be at least 1"),
        ("encrypt --key key --ranks 2 /dev/null out", "not a regular file"),
        ("decrypt --key key.pub sealed out", "key.pub is a public key"),
        ("decrypt --key other.pub sealed out", "wrong key"),
        ("decrypt --key locked sealed out", "protected by a password.*--password-file"),
        ("decrypt --key locked --password-file password sealed out", "wrong password"),
        ("decrypt --key key plain out", "plain was not made by rsa-lab encrypt"),
        ("decrypt --key key --force cut plain", "cut is truncated"),
        ("decrypt --key key --force damaged plain", "damaged is damaged"),
    ],
)
def test_a_mistake_gives_one_line_and_changes_no_file(capsys, command, complaint):
    generate_key(1024, seed=2).save("other.pub")
    load_key("key").save("locked", password="sesame")
    sealed = Path("sealed").read_bytes()
    files = {
        "password": b"no",
        "empty": b"",
        "cut": sealed[:-128],
        "damaged": sealed[:-9] + TEXT[:9],
    }
    for name, content in files.items():
        Path(name).write_bytes(content)
    Path("link").symlink_to("plain")
    before = contents()
    assert run(command) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert re.search(complaint, line)
    assert contents() == before


def test_no_mpi_is_a_plain_error(capsys, monkeypatch):
    monkeypatch.setenv("RSA_LAB_MPIEXEC", "no-such-launcher")
    before = contents()
    assert run("encrypt --key key --ranks 2 plain out") == 2
    assert "no MPI" in capsys.readouterr().err
    assert contents() == before


@pytest.mark.parametrize(
    "command", ["keygen --force --bits 1024 key", "encrypt --force --key key plain sealed"]
)
def test_a_disk_that_takes_no_more_leaves_the_old_files(command):
    before = contents()
    result = subprocess.run(
        [*COMMAND, *command.split()],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500)),
        capture_output=True,
        text=True,
    )
    assert result.returncode != 0
    (line,) = result.stderr.splitlines()
    assert "File too large" in line
    assert command.split()[-1] in line
    assert contents() == before


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("ranks", [[], ["--ranks", "2"]])
def test_an_interrupted_command_leaves_the_old_file_and_no_process(request, ranks, stop):
    if ranks:
        request.getfixturevalue("mpi")
    before = contents()
    with Path("huge").open("wb") as sparse:
        sparse.truncate(1 << 32)
    arguments = ["encrypt", "--key", "key", "--backend", "gmp", "--force", *ranks, "huge", "sealed"]
    with subprocess.Popen(
        [*COMMAND, *arguments],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while process.poll() is None and not any(p.stat().st_size for p in Path().glob(".*")):
            time.sleep(0.02)
        family = [psutil.Process(process.pid), *psutil.Process(process.pid).children(True)]
        process.send_signal(stop)
        assert b"Traceback" not in process.communicate()[1]
    assert process.returncode != 0
    assert_all_end(family)
    Path("huge").unlink()
    assert contents() == before
