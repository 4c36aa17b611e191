"""Tests of check mode, reports and traces. Usage: test_inspect.py PROGRAM [CLASS]..."""

import json
import os
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

PROGRAM = sys.argv.pop(1)
MIB = 1 << 20
FRAME = 'of buffer "frame"'
IN_FLIGHT = [f"host wrote bytes 100 to 108 {FRAME} (8 changed)", "in flight", "seam_finish"]
RELEASED = 'use after release of buffer "frame", bytes 0 to 16384'

# For each program, what each of its findings says.
MISTAKES = {
    "write_while_read": [IN_FLIGHT],
    "write_while_written": [IN_FLIGHT],
    "write_before_release": [IN_FLIGHT],
    "read_too_early": [],
    "read_after_drain": [],
    "write_after_drain": [[*IN_FLIGHT, "seam_drain does not count"]],
    "write_after_prefetch": [IN_FLIGHT],
    "write_beyond_access": [[*IN_FLIGHT, "gives only its own span"]],
    "broken_constant": [[f"bytes 100 to 108 {FRAME}", "SEAM_CONSTANT", "SEAM_READ_ONLY"]],
    "broken_manual": [[f"bytes 100 to 108 {FRAME}", "SEAM_MANUAL", "seam_host_access"]],
    "manual_beyond_span": [[f"bytes 100 to 108 {FRAME}", "SEAM_MANUAL"]],
    "broken_track": [[f"bytes 100 to 108 {FRAME}", "SEAM_TRACK", "drop the flag"]],
    "writes_read_span": [
        ['"inspect_scribble", argument 0', f"wrote bytes 1024 to 1033 {FRAME}", "seam_writes"]
    ],
    "writes_addressed_span": [[f"wrote bytes 0 to 9 {FRAME} (3 of them)", "seam_reads"]],
    "writes_past_span": [[f"bytes 5120 to 5128 {FRAME}", "past the end of bytes 1024 to 5120"]],
    "writes_past_buffer": [[f"bytes 1000 to 1024 {FRAME}", "check the bounds"]],
    "writes_before_span": [["wrote bytes 1020 to", FRAME, "before bytes 1024 to 5120"]],
    "overwrites_half": [[f"unwritten bytes 3072 to 5120 {FRAME} (2048 of them)", "seam_writes"]],
    "overwrites_all_but_one": [[f"unwritten bytes 1424 to 1428 {FRAME} (4 of them)"]],
    "overwrites_no_alpha": [[f"unwritten bytes 1027 to 5120 {FRAME}", "seam_overwrites"]],
    "overwrites_all_but_last_of_many": [[f"unwritten bytes 6291452 to 6291456 {FRAME}"]],
    "overruns_in_replay": [[f"wrote bytes 4096 to 4100 {FRAME}"]],
    "dispatch_after_release": [[RELEASED, "only after its last use"]],
    "release_twice": [["seam_buffer_release", RELEASED]],
    "pointer_after_release": [["use after release", f"bytes 100 to 108 {FRAME}"]],
    "pointer_after_replacement": [["use after release", f"bytes 100 to 108 {FRAME}"]],
    "others_after_release": [
        ['use after release of kernel "inspect_scribble"'],
        ["seam_image_release: use after release of an image"],
        ["seam_replay: use after release of a recording"],
        ["seam_finish: use after release of a device"],
    ],
    "scope_left_open": [[f"bytes 100 to 108 {FRAME} was left open", "seam_native_end"]],
    "leaks": [
        ['leak: buffer "frame", bytes 0 to 16384', "seam_buffer_release"],
        ['leak: kernel "inspect_scribble"', "seam_kernel_release"],
    ],
    "leaks_a_recording": [["leak: 1 of the recordings", "seam_recording_release"]],
}

CORRECT = [
    "overwrites_with_anything",
    "wasteful_frames",
    "exits_with_work_pending",
    "long_recording",
    "explicit_transfers",
    "releases_in_a_destructor",
]

# These end without releasing everything.
UNTIDY = ["scope_left_open", "leaks", "callback_exits", "exits_with_work_pending", "forks"]
UNTIDY += ["leaks_a_recording", "starts_a_program"]
UNTIDY += ["writes_before_span", "broken_track"]  # where they are skipped
LEAKY = {"ASAN_OPTIONS": "detect_leaks=0", "METAL_MODEL_LEAKS": "allow"}


class Case(unittest.TestCase):
    def run_program(self, name, status=0, **variables):
        """Gives the lines of the program's output, and those of the library's log."""
        environment = {**os.environ, **(LEAKY if name in UNTIDY else {}), **variables}
        done = subprocess.run([PROGRAM, name], capture_output=True, env=environment, check=False)
        output, log = done.stdout.decode(), done.stderr.decode()
        if done.returncode == 77:
            self.skipTest(output.splitlines()[-1])
        self.assertEqual(done.returncode, status, output + log)
        self.assertNotRegex(output + log, r"[\x00-\x09\x0b-\x1f]")
        return output.splitlines(), log.splitlines()


class Check(Case):
    def test_mistakes(self):
        for name, findings in MISTAKES.items():
            with self.subTest(name):
                _, log = self.run_program(name, MEMSEAM_CHECK="1")
                self.assertEqual(len(log), len(findings), log)
                for line, phrases in zip(log, findings):
                    for phrase in ["memseam: check: ", *phrases]:
                        self.assertIn(phrase, line)

    def test_correct_programs_hear_nothing(self):
        for name in CORRECT:
            with self.subTest(name):
                self.assertEqual(self.run_program(name, MEMSEAM_CHECK="1")[1], [])

    def test_off(self):
        for value in ["", "0", "off"]:
            self.assertEqual(self.run_program("write_while_read", MEMSEAM_CHECK=value)[1], [])

    def test_call_and_callback(self):
        output, log = self.run_program("checked_by_call")
        self.assertEqual(log, [])
        self.assertEqual(len(output), 3)
        self.assertIn(r'heard 1 check: leak: buffer ""a"\x0a\x1b[2J\xff"', output[2])

    def test_callback_may_exit(self):
        self.run_program("callback_exits", status=9, MEMSEAM_CHECK="1", MEMSEAM_REPORT="1")


class Report(Case):
    def report(self, name):
        """Gives the program's output, and the columns of each row by its first."""
        output, log = self.run_program(name, MEMSEAM_REPORT="1")
        self.assertIn(f"memseam: report: {output[1]} ({output[0]}): ", log[0])
        header, *rows = [re.split(r" {2,}", line.strip()) for line in log[1:]]
        return output, [dict(zip(header, row)) for row in rows]

    def test_advice(self):
        output, table = self.report("wasteful_frames")
        rows = {row["buffer"]: row for row in table}
        self.assertEqual(table[0]["buffer"], "canvas")
        facts = [rows["canvas"][key] for key in ["size", "placement", "why", "up", "down"]]
        self.assertEqual(facts, ["1.00 MiB", "mirrored", "requested", "8.00 MiB", "8.00 MiB"])
        self.assertNotEqual(rows["canvas"]["waited"], "0 us")
        self.assertEqual(rows["weights"]["down"], "0 B")
        advice = {name: row["best change"] for name, row in rows.items()}
        self.assertRegex(advice["weights"], "^SEAM_CONSTANT.* 7.00 MiB")
        flag = "SEAM_TRACK" if output[2] == "tracked" else "SEAM_MANUAL"
        self.assertRegex(advice["canvas"], f"^{flag}.* 6.9[0-9] MiB")
        self.assertRegex(advice["video"], "^(SEAM_PIN.* 8.00 MiB|none)")
        self.assertRegex(advice["declared"], "^naming only what is edited")
        self.assertRegex(advice["table"], "^aligning its spans.* 4.00 MiB")
        self.assertEqual(advice["result"], "none")

    def test_advice_that_would_not_hold(self):
        advice = {row["buffer"]: row["best change"] for row in self.report("tempting_frames")[1]}
        self.assertRegex(advice["journal"], "^SEAM_(TRACK|MANUAL).* 3.50 MiB")
        self.assertRegex(advice["scattered"], "^SEAM_MANUAL.* 24.50 MiB")
        self.assertRegex(advice["settings"], "^SEAM_MANUAL.* 384 B")
        self.assertEqual(advice["counter"], "none")
        self.assertRegex(advice["table"], "^aligning its spans.* 4.00 MiB")

    def test_advice_names_the_explicit_transfers(self):
        table = self.report("implicit_transfers")[1]
        advice = {row["buffer"]: row["best change"] for row in table}
        self.assertRegex(advice["solver"], "^seam_drain between steps.* 14.00 MiB")
        self.assertRegex(advice["refilled"], "^SEAM_ACCESS_OVERWRITE.* 8.00 MiB")
        self.assertRegex(advice["sampled"], "^a smaller span in seam_host_access.* 8.00 MiB")
        self.assertRegex(advice["tiled"], "^seam_prefetch.* 4.00 MiB")
        table = self.report("explicit_transfers")[1]
        self.assertEqual([row["best change"] for row in table], ["none"] * 3)

    def test_rows_are_bounded(self):
        _, table = self.report("many_buffers")
        self.assertEqual(len(table), 257)
        self.assertEqual((table[0]["buffer"], table[0]["up"]), ("(no label) x 300", "4.69 MiB"))
        self.assertEqual(table[-1]["buffer"], "(others) x 45")

    def test_at_exit_and_once(self):
        for name, up in [("exits_with_work_pending", "32.00 KiB"), ("forks", "16.00 KiB")]:
            table = self.report(name)[1]
            self.assertEqual([(row["buffer"], row["up"]) for row in table], [("frame", up)])

    def test_labels_stay_text(self):
        table = self.report("timed_frames")[1]
        self.assertEqual(table[1]["buffer"], r'"a\"\x0a\x09\x1b[2Jé\xff\xe2\x82')


class Trace(Case):
    def trace(self, name, **variables):
        """Gives the slices of each track, having seen that they follow one another."""
        with tempfile.TemporaryDirectory() as folder:
            _, log = self.run_program(name, MEMSEAM_TRACE=f"{folder}/%p.json", **variables)
            (path,) = Path(folder).iterdir()
            self.assertRegex(path.name, r"^\d+\.json$")
            events = json.loads(path.read_bytes().decode())["traceEvents"]
        self.assertEqual(log, [])
        names = {e["tid"]: e["args"]["name"] for e in events if e["name"] == "thread_name"}
        tracks = {name.split(",")[0]: [] for name in names.values()}
        for event in events:
            if event["ph"] == "X":
                event["end"] = event["ts"] + event["dur"]
                tracks[names[event["tid"]].split(",")[0]].append(event)
        for slices in tracks.values():
            for i in range(1, len(slices)):
                self.assertLessEqual(slices[i - 1]["end"], slices[i]["ts"] + 0.01)
        return tracks

    def test_frames(self):
        tracks = self.trace("timed_frames")
        self.assertEqual(set(tracks), {"uploads", "kernels", "downloads", "host waits"})
        label = '"a\\"\n\t\x1b[2Jé\\xff\\xe2\\x82'
        for track in "uploads", "downloads":
            moved = {"large": 0, label: 0}
            for event in tracks[track]:
                moved[event["name"]] += event["args"]["bytes"]
            self.assertEqual(moved, {"large": 12 * MIB, label: 768})
        kernels = tracks["kernels"]
        self.assertEqual([e["name"] for e in kernels], ["inspect_scribble", "seam_copy"] * 6)
        self.assertEqual(kernels[1]["args"]["buffers"], f"large, {label}")
        self.assertEqual({e["args"]["clock"] for e in kernels + tracks["uploads"]}, {"device"})

        # Only the device's clock can tell the slow kernel from the copy that was queued with it.
        slow, copies = kernels[2::4], kernels[3::4]
        self.assertGreater(min(e["dur"] for e in slow), 3 * min(e["dur"] for e in copies))
        for frame in range(3):
            upload = [e for e in tracks["uploads"] if e["name"] == "large"][frame]
            download = [e for e in tracks["downloads"] if e["name"] == "large"][frame]
            self.assertLess(upload["ts"], kernels[4 * frame]["end"])
            self.assertLess(slow[frame]["ts"], download["end"])
        self.assertLess(kernels[-1]["end"], tracks["host waits"][-1]["end"] + 5000)
        self.assertGreater(kernels[-1]["end"], tracks["host waits"][0]["ts"])

    def test_long_and_checked(self):
        self.assertEqual(len(self.trace("many_frames", MEMSEAM_CHECK="1")["kernels"]), 1000)

    def test_exit_and_fork(self):
        kernels = self.trace("exits_with_work_pending")["kernels"]
        self.assertEqual([e["args"]["clock"] for e in kernels], ["device", "unfinished"])
        self.assertEqual(len(self.trace("forks")["kernels"]), 1)

    def test_second_process_leaves_the_file_alone(self):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "trace.json")
            path.write_text("an older and longer trace " * 1000)
            _, log = self.run_program("starts_a_program", MEMSEAM_TRACE=str(path))
            events = json.loads(path.read_text())["traceEvents"]
        self.assertEqual([e["name"] for e in events if e.get("cat") == "uploads"], ["parent"])
        self.assertEqual(len(log), 1)
        self.assertRegex(log[0], "^memseam: trace: another process is writing .*%p")

    def test_file_that_cannot_be_written(self):
        with tempfile.TemporaryDirectory() as folder:
            _, log = self.run_program("forks", MEMSEAM_TRACE=f"{folder}/missing/trace.json")
        self.assertEqual(len(log), 1)
        self.assertRegex(log[0], "^memseam: trace: cannot create .*missing/trace.json")


if __name__ == "__main__":
    unittest.main()
