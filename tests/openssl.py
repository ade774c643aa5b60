"""OpenSSL's and OpenSSH's own commands, as oracles."""

import shutil
import subprocess

import pytest


def run_tool(name, *arguments, stdin=b""):
    if not shutil.which(name):
        pytest.skip(f"no {name} command")
    command = [name, *map(str, arguments)]
    return subprocess.run(command, input=stdin, capture_output=True, check=True).stdout


def openssl(*arguments, stdin=b""):
    return run_tool("openssl", *arguments, stdin=stdin)


def openssl_oaep(action, key_file, data, hash="sha256", mgf_hash="sha256", label=b""):
    options = ["rsa_padding_mode:oaep", f"rsa_oaep_md:{hash}", f"rsa_mgf1_md:{mgf_hash}"]
    options += [f"rsa_oaep_label:{label.hex()}"] if label else []
    flags = [word for option in options for word in ("-pkeyopt", option)]
    return openssl("pkeyutl", action, "-inkey", key_file, *flags, stdin=data)
