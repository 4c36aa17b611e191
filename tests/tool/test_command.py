"""Tests of the memseam command. Usage: test_command.py COMMAND [CLASS]..."""

import importlib.util
import json
import os
import pty
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

COMMAND = sys.argv.pop(1)
MIB = 1 << 20
SMALL = ["--size", "1MiB", "--repeats", "1"]
GROUPS = [
    "open",
    "link",
    "upload",
    "download",
    "jobs",
    "cores",
    "round-trip",
    "stream",
    "dispatch",
    "manual",
    "tracked",
    "shared",
    "replay",
    "pool",
    "convert",
    "file",
    "sort",
]


def run(*words, **variables):
    environment = {"MEMSEAM_DEVICE": "cpu", **os.environ, **variables}
    return subprocess.run([COMMAND, *words], capture_output=True, env=environment, check=False)


class Case(unittest.TestCase):
    def output(self, *words, status=0, **variables):
        result = run(*words, **variables)
        self.assertEqual(result.returncode, status, result.stdout + result.stderr)
        self.assertEqual(result.stderr, b"")
        return result.stdout.decode("utf-8")

    def json(self, *words, **options):
        return json.loads(self.output(*words, "--json", **options), parse_constant=self.fail)

    def complaint(self, *words, status):
        result = run(*words)
        self.assertEqual((result.returncode, result.stdout), (status, b""))
        self.assertRegex(result.stderr.decode(), r"\Amemseam: .+\n\Z")
        return result.stderr.decode()


class Usage(Case):
    def test_help_and_version(self):
        self.assertRegex(self.output("--version"), r"\Amemseam \d+\.\d+\.\d+\n\Z")
        for name in ("devices", "explain", "bench"):
            self.assertIn(name, self.output("--help"))
            self.assertIn(f"Usage: memseam {name}", self.output(name, "--help"))
        for group in GROUPS:
            self.assertIn(f"\n  {group} ", self.output("bench", "--help"))

    def test_bad_usage_names_its_cause(self):
        for line, cause in [
            ("", "command is missing"),
            ("divices", '"divices"'),
            ("devices --size 1", '"--size"'),
            ("devices --device", "--device needs a value"),
            ("explain --size=", "--size needs a value"),
            ("explain --size -1", '"-1"'),
            ("explain --size 1.5GiB", '"1.5GiB"'),
            ("explain --size 4MB", '"4MB"'),
            ("explain --size 17179869184GiB", "more than"),
            ("explain --size 99999999999999999999", "--size"),
            ("explain --alignment 48", "power of two"),
            ("explain --alignment 0", "power of two"),
            ("explain --kind allocated --alignment 64", "does not apply"),
            ("explain --kind stack", '"stack"'),
            ("explain --flags pin,fast", '"fast"'),
            ("bench --only upload,", "choose from open, link"),
            ("bench --size 0", "whole MiB"),
            ("bench --size 1025KiB", "whole MiB"),
            ("bench --size 5GiB", "5GiB"),
            ("bench --threads 0", "--threads"),
            ("bench --repeats 3x", '"3x"'),
        ]:
            with self.subTest(line):
                self.assertIn(cause, self.complaint(*line.split(), status=2))

    def test_unknown_device(self):
        for name in ("devices", "explain", "bench"):
            self.assertIn("abacus", self.complaint(name, "--device", "abacus", status=1))

    def test_devices_accounts_for_every_api(self):
        found = self.json("devices")
        present = {device["which"].split(":")[0] for device in found["devices"]}
        missing = {entry["api"] for entry in found["missing"] if entry["problem"]}
        self.assertEqual(present ^ missing, {"cpu", "cuda", "metal", "opencl", "vulkan"})
        self.assertEqual(found["tracking"]["works"], found["tracking"]["problem"] is None)

    def test_clashing_flags_are_refused(self):
        answer = self.json("explain", "--flags", "in-place,mirror", status=1)
        self.assertEqual((answer["placement"], answer["reason"]), ("refused", None))
        self.assertIn("SEAM_ERROR_INVALID", answer["explanation"])

    def test_json_holds_any_bytes(self):
        folder = b'/no/"such\\\x01\n\xc3\xa9\xff\xed\xa0\x80\xc3'
        answer = self.json("explain", "--kind", "file", status=1, TMPDIR=os.fsdecode(folder))
        self.assertIn('/no/"such\\\x01\n\xe9' + 5 * "\ufffd" + ":", answer["explanation"])

    def test_a_failing_row_does_not_stop_the_rest(self):
        result = self.json("bench", *SMALL, "--only=sort,file", status=1, TMPDIR="/no/such")
        first, *rest = result["rows"]
        self.assertIn("TMPDIR", first["error"])
        self.assertEqual(result["failures"], 1)
        self.assertEqual([(row["group"], "value" in row) for row in rest], [("sort", True)])

    def test_table(self):
        table = self.output("bench", *SMALL, "--only", "shared,upload", "--threads", "3")
        self.assertIn("Size: 1 MiB. Copy threads: 3.", table)
        self.assertRegex(table, r"\n  malloc +[\d.]+ GB/s")
        self.assertRegex(table, r"use, release +([\d.]+ ms +[\d.]+ +){2}[\d.]+  memcpy\n")
        self.assertNotIn("download", table)

    def test_progress_on_a_terminal(self):
        ours, theirs = pty.openpty()
        words = [COMMAND, "bench", "--device", "cpu", *SMALL, "--only", "upload", "--json"]
        result = subprocess.run(words, stdout=subprocess.PIPE, stderr=theirs, check=True)
        self.assertIn(b"measuring upload", os.read(ours, 4096))
        self.assertEqual(json.loads(result.stdout)["failures"], 0)
        os.close(ours)
        os.close(theirs)


class OnDevice(Case):
    which = os.environ.get("MEMSEAM_DEVICE", "cpu")

    def test_devices(self):
        (device,) = self.json("devices", "--device", self.which)["devices"]
        self.assertIsNone(device["problem"])
        self.assertGreaterEqual(device["limits"]["buffer_size"], MIB)
        self.assertEqual(device["wrapped"], {"placement": "shared", "reason": "unified"})
        self.assertIn(device["name"], self.output("devices", "--device", self.which))

    def test_explain(self):
        for words, placement, reason in [
            ("--alignment 16KiB", "shared", "unified"),
            ("--kind file --alignment 4 --size 1001 --flags mirror", "mirrored", "requested"),
            ("--kind allocated --flags device-only", "device", "requested"),
        ]:
            with self.subTest(words):
                answer = self.json("explain", *words.split())
                self.assertEqual((answer["placement"], answer["reason"]), (placement, reason))
        self.assertIn(answer["explanation"], self.output("explain", *words.split()))

    def test_bench(self):
        result = self.json("bench", *SMALL)
        rows = {(row["group"], row["name"]): row for row in result["rows"]}
        self.assertEqual(list(dict.fromkeys(group for group, _ in rows)), GROUPS)
        for group in ("upload", "download"):
            for name in ("malloc", "allocated", "SEAM_PIN"):
                row = rows[group, name]
                self.assertEqual(row["moved_bytes"], MIB)
                self.assertAlmostEqual(row["value"] * row["seconds"] * 1e9 / MIB, 1, places=3)
        self.assertEqual(rows["dispatch", "with a wait"]["moved_bytes"], 0)
        self.assertEqual(rows["shared", "a frame"]["moved_bytes"], 0)
        self.assertLess(rows["manual", "1%, malloc"]["moved_bytes"], MIB / 4)
        self.assertLess(rows["manual", "1%, declared first, malloc"]["moved_bytes"], MIB / 4)
        self.assertIn("seconds", rows["round-trip", "4 MiB"])
        cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else 0
        for count in (2, 4, 8):
            row = rows["cores", f"upload, {count} cores"]
            self.assertIn("seconds" if count <= cores else "skipped", row)
        if result["tracking_problem"] is None:
            self.assertLess(rows["tracked", "0.1%, malloc"]["moved_bytes"], MIB / 4)

        if result["api"] in ("opencl", "vulkan"):
            self.assertEqual(result["link"], result["api"])
            for row in result["rows"]:
                if row["group"] != "open" and row["unit"] != "MiB" and "skipped" not in row:
                    speed = row["reference"]["seconds"] / row["seconds"]
                    self.assertAlmostEqual(row["ratio"] / speed, 1, places=2)
                if row["group"] == "jobs":
                    speed = row["tuned"]["seconds"] / row["seconds"]
                    self.assertAlmostEqual(row["tuned_ratio"] / speed, 1, places=2)


class WrongBytes(Case):
    def test_every_row_notices(self):
        rows = self.json("bench", *SMALL, status=1)["rows"]
        noticed = {row["group"] for row in rows if "error" in row}
        self.assertEqual(noticed, set(GROUPS) - {"link", "pool"})
        for row in rows:
            if "error" in row:
                self.assertIn("wrong bytes", row["error"])
                self.assertNotIn("value", row)
        self.assertEqual(
            {row["name"] for row in rows if "value" in row},
            {"open the device", "create two kernels", "staging memory held", "allocate and release"},
        )


@unittest.skipUnless(importlib.util.find_spec("matplotlib"), "matplotlib is not installed")
class Plot(Case):
    def test_both_plots(self):
        script = Path(__file__).resolve().parents[2] / "bench" / "plot.py"
        with tempfile.TemporaryDirectory() as folder:
            data = Path(folder, "run.json")
            data.write_text(self.output("bench", *SMALL, "--only=jobs/frames,tracked", "--json"))
            subprocess.run([sys.executable, script, data, "--out", folder], check=True)
            self.assertIn("4 KiB", Path(folder, "jobs.svg").read_text(encoding="utf-8"))
            self.assertIn("memseam, SEAM_PIN", Path(folder, "frames.svg").read_text())


if __name__ == "__main__":
    unittest.main()
