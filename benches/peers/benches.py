"""Builds this crate's side of a comparison."""

import json
import subprocess
from pathlib import Path


def build_bench(name: str) -> str:
    """The path of the executable."""
    command = ["cargo", "bench", "--bench", name, "--no-run", "--message-format=json"]
    output = subprocess.check_output(command, cwd=Path(__file__).parents[2], text=True)
    messages = map(json.loads, output.splitlines())
    return str([it["executable"] for it in messages if it.get("executable")][-1])
