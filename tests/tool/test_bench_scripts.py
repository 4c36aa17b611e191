"""Tests of the scripts in bench/. Usage: test_bench_scripts.py COMMAND HALIDE_PEER [CLASS]..."""

import importlib.util
import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

COMMAND, HALIDE = sys.argv.pop(1), sys.argv.pop(1)
BENCH = Path(__file__).resolve().parents[2] / "bench"

# It stands in for CuPy on host memory, and can lose a word.
FAKE_CUPY = """
import os, types, numpy

class empty:
    def __init__(self, shape, dtype):
        self.words = numpy.zeros(shape, dtype)

    def set(self, array):
        first = int(os.environ["LOST_WORDS"])
        self.words[first:] = array[first:]

    def get(self, out):
        out[:] = self.words

cuda = types.SimpleNamespace(runtime=types.SimpleNamespace(deviceSynchronize=lambda: None))
"""


class Case(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.out = self.folder / "bench.json"

    def script(self, name, *words, status=0, **variables):
        result = subprocess.run(
            [sys.executable, "-B", BENCH / name, *words],
            capture_output=True,
            text=True,
            env={**os.environ, **variables},
            check=False,
        )
        self.assertEqual(result.returncode, status, result.stdout + result.stderr)
        return result.stdout

    def run_all(self, device, *words, command=COMMAND, **options):
        programs = ["--memseam", command, "--halide", HALIDE, "--out", self.out]
        self.script("run.py", device, *programs, "--size=1MiB", "--repeats=1", *words, **options)
        return json.loads(self.out.read_text())

    def command_that_prints(self, text, then):
        path = self.folder / "memseam"
        path.with_suffix(".txt").write_text(text)
        path.write_text(f'#!/bin/sh\ncat "$0.txt"\n{then}\n')
        path.chmod(0o755)
        return path

    def upload_json(self):
        words = ["bench", "--device=cpu", "--size=1MiB", "--repeats=1", "--only=upload", "--json"]
        return subprocess.check_output([COMMAND, *words], text=True)


class Scripts(Case):
    def test_a_run_that_is_cut_off_keeps_its_rows(self):
        whole = self.upload_json()
        two_rows = whole[: whole.index(',\n  {"group": "upload", "name": "SEAM_PIN"')]
        command = self.command_that_prints(two_rows, "exec sleep 60")
        found = self.run_all("cpu", "--seconds=1", command=command, status=1)
        self.assertEqual([row["name"] for row in found["runs"][0]["rows"]], ["malloc", "allocated"])
        self.assertEqual(found["problems"], ["cpu: cut off after 1 s"])
        self.assertIn("cut off", self.script("table.py", self.out))

    @unittest.skipUnless(importlib.util.find_spec("numpy"), "NumPy is not installed")
    def test_a_failing_peer_loses_only_its_own_rows(self):
        as_cuda = self.upload_json().replace('"api": "cpu"', '"api": "cuda"')
        command = self.command_that_prints(as_cuda, "")
        (self.folder / "cupy.py").write_text(FAKE_CUPY)
        (self.folder / "torch.py").write_text("raise ImportError('no torch')")
        options = {"command": command, "status": 1, "PYTHONPATH": str(self.folder)}

        found = self.run_all("cuda", "--halide=false", LOST_WORDS="0", **options)
        self.assertEqual([row["name"] for row in found["peers"]], ["upload", "download"])
        self.assertEqual(
            found["problems"],
            ["Halide on cuda: exit status 1", "PyTorch on cuda: ImportError: no torch"],
        )
        self.assertIn("| CuPy on CUDA | Download |", self.script("table.py", self.out))

        found = self.run_all("cuda", "--halide=false", LOST_WORDS="1", **options)
        self.assertEqual(found["peers"], [])
        self.assertIn("CuPy on cuda: wrong bytes came back", found["problems"])

    def jobs(self, only):
        found = self.run_all("cpu", f"--only={only}")
        return {row["name"]: row for row in found["runs"][0]["rows"]}

    def test_a_part_of_a_group_runs_alone(self):
        self.assertEqual(list(self.jobs("jobs/tiles")), ["tiles, malloc", "tiles, allocated"])
        self.assertEqual(list(self.jobs("jobs/solver,jobs")), list(self.jobs("jobs")))

    def test_the_table_puts_every_job_in_words(self):
        rows = self.jobs("jobs")
        self.assertEqual(len(rows), 12)
        for name in ("upload, 1 thread", "upload, 4 threads", "download, untouched"):
            self.assertEqual(rows[name]["moved_bytes"], 1 << 20)
        table = self.script("table.py", self.out)
        self.assertIn("| 2 arrays of 128 KiB, up | - | ", table)
        for name in rows:
            self.assertNotIn(f"| {name} |", table)

    def frame_with_references(self):
        run = json.loads(self.upload_json())
        run["link"] = "cuda"
        frame = {"group": "jobs", "name": "frames, 1 MiB", "unit": "ms", "bytes": 1 << 20}
        frame.update(seconds=2e-4, cpu_seconds=6e-4, ratio=20, tuned_ratio=0.45)
        frame["reference"] = {"name": "plain calls", "seconds": 4e-3, "cpu_seconds": 3e-3}
        frame["tuned"] = {"name": "tuned CUDA", "seconds": 9e-5, "cpu_seconds": 8e-5}
        self.out.write_text(json.dumps({**run, "rows": [frame]}))
        return self.out

    def test_the_table_has_both_references(self):
        self.assertIn(
            "| 4.00 ms | 200 µs | 90.0 µs | 20.0 | 0.45 | 3.00 ms, 600 µs, 80.0 µs |",
            self.script("table.py", self.frame_with_references()),
        )

    @unittest.skipUnless(importlib.util.find_spec("matplotlib"), "matplotlib is not installed")
    def test_the_picture_has_both_references(self):
        self.script("plot.py", self.frame_with_references(), "--out", self.folder)
        picture = (self.folder / "jobs.svg").read_text(encoding="utf-8")
        for text in ("A frame of 1 MiB", "plain calls", "4.00 ms", "tuned CUDA", "90.0 µs"):
            self.assertIn(text, picture)


class WithHalide(Case):
    def test_every_line_of_the_table_has_figures(self):
        found = self.run_all("opencl")
        self.assertEqual([row["name"] for row in found["peers"]], ["upload", "download"])
        lines = self.script("table.py", self.out).splitlines()
        start = lines.index("| Work | Reference | OpenCL |") + 2
        speeds = lines[start : lines.index("", start)]
        self.assertEqual(len(speeds), 28)
        # These two need a second core, and a TMPDIR that is on a disk.
        speeds = [line for line in speeds if "two cores" not in line and "cold file" not in line]
        start = next(i for i, line in enumerate(lines) if line.startswith("| Job,")) + 2
        jobs = lines[start : lines.index("", start)]
        self.assertEqual(len(jobs), 12)
        for line in speeds + jobs + [line for line in lines if line.startswith("| Halide")]:
            self.assertNotRegex(line, r"[|,] (-|failed)[ ,]")


if __name__ == "__main__":
    unittest.main()
