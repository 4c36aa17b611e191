"""Usage: run.py CONSOLE COMMAND...

Runs one of the manual's programs as its console block does, and compares what it prints. Then runs
it in check mode, unless the block has done so.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

console, command = Path(sys.argv[1]).read_text(encoding="utf-8"), sys.argv[2:]

# A program takes the first device of its own list, so the other APIs' drivers are hidden.
for api in ["cuda", "metal", "opencl", "vulkan"]:
    if not os.environ["MEMSEAM_DEVICE"].startswith(api):
        os.environ[f"MEMSEAM_{api.upper()}_LIBRARY"] = "absent"


def run(variables, arguments):
    environment = os.environ | dict(variable.split("=") for variable in variables.split())
    done = subprocess.run(
        command + arguments.split(),
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    print(done.stdout, end="")
    if done.returncode != 0:
        sys.exit(f"It ended with status {done.returncode}.")
    return " ".join(done.stdout.split())


runs = re.findall(
    r"^\$ ((?:\w+=\S+ )*)(?:\./|python3? )\S+(.*)\n((?:(?!\$ ).*\n)*)", console, re.MULTILINE
)
if console and not runs:
    sys.exit("Its console block does not run it.")
for variables, arguments, shown in runs or [("", "", "...")]:
    pattern = ".*".join(map(re.escape, " ".join(shown.split()).split("...")))
    if not re.fullmatch(pattern, run(variables, arguments)):
        sys.exit(f"But its page shows:\n{shown}")
if "MEMSEAM_CHECK" not in console and "memseam: check" in run("MEMSEAM_CHECK=1", ""):
    sys.exit("Check mode has found a mistake in it.")
