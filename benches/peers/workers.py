"""Starts one long-lived process per library, and keeps all but one of them stopped."""

import json
import os
import select
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from protocol import Answer, Job

HERE = Path(__file__).resolve().parent
OURS = "gaussian-process"
TIMEOUT = 300


def python(module: str) -> list[str]:
    return [sys.executable, str(HERE / "worker.py"), module]


def rust(package: str, *arguments: str) -> list[str]:
    """On Unix `cargo run` builds and then becomes the worker, so signals reach it."""
    manifest = HERE / "rust" / package / "Cargo.toml"
    return ["cargo", "run", "--release", "--manifest-path", str(manifest), "--", *arguments]


PEERS = {
    "scikit-learn": python("sklearn_peer"),
    "gprx": rust("peers", "gprx"),
    "egobox-gp": rust("peers", "egobox-gp"),
    "GPy": python("gpy_peer"),
    "GPyTorch": python("gpytorch_peer"),
    "tinygp": python("tinygp_peer"),
    "SciPy": python("scipy_peer"),
}
COMMANDS = {OURS: rust("ours"), **PEERS}

# These would hold a library to an older processor's code or to fewer threads.
UNSET = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
ENVIRONMENT = {
    name: value
    for name, value in os.environ.items()
    if name not in UNSET and not name.endswith("_NUM_THREADS")
}


class Worker:
    """One library's process. It is suspended between jobs, so its idle threads cannot spin."""

    def __init__(self, library: str) -> None:
        self.command = COMMANDS[library]
        self.start()

    def start(self) -> None:
        self.process = subprocess.Popen(
            self.command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=ENVIRONMENT, text=True
        )
        assert self.process.stdin and self.process.stdout
        self.jobs, self.answers = self.process.stdin, self.process.stdout
        self.version = self.answers.readline().strip()
        self.process.send_signal(signal.SIGSTOP)

    def ask(self, job: Job) -> Answer:
        if not self.version:
            return Answer(error="the worker did not start")
        with TemporaryDirectory() as folder:
            self.process.send_signal(signal.SIGCONT)
            print(replace(job, folder=folder).to_json(), file=self.jobs, flush=True)
            in_time = select.select([self.answers], [], [], TIMEOUT)[0]
            line = self.answers.readline() if in_time else ""
            self.process.send_signal(signal.SIGSTOP)
        if line:
            return Answer(**json.loads(line))
        self.close()
        self.start()
        return Answer(error="the worker crashed" if in_time else f"no answer in {TIMEOUT} s")

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
