"""Tests of `memseam selftest`. Usage: test_selftest.py COMMAND [CLASS]..."""

import json
import os
import shlex
import subprocess
import sys
import unittest
from typing import ClassVar

COMMAND = sys.argv.pop(1)
# A busy machine must neither cut a run short nor make a test seem hung.
PATIENT = ["--seconds", "600", "--timeout", "100"]
# Of these tests, only two copy.
LARGE = ["--device", "cpu", "--only", "large/"]
COPYING = ["large/staged_round_trip", "large/pinned_round_trip"]
NO_DRIVERS = {
    f"MEMSEAM_{api}_LIBRARY": "absent" for api in ("CUDA", "METAL", "OPENCL", "VULKAN")
}


class Case(unittest.TestCase):
    variables = NO_DRIVERS

    def run_command(self, *words, status=0, fault=""):
        result = subprocess.run(
            [COMMAND, "selftest", *PATIENT, *words],
            capture_output=True,
            encoding="utf-8",
            env={**os.environ, **self.variables, "FAULT": fault},
            check=False,
        )
        self.assertEqual(result.returncode, status, result.stdout + result.stderr)
        return result

    def report(self, *words, status=0, fault=""):
        text = self.run_command(*words, "--json", status=status, fault=fault).stdout
        report = json.loads(text, parse_constant=self.fail)
        self.assertEqual(report["passed"], status == 0)
        for device in report["devices"]:
            counts = device["counts"]
            self.assertEqual(
                counts["failed"], len(device["failures"]) + bool(device["problem"])
            )
            self.assertEqual(counts["skipped"], len(device["skips"]))
            self.assertEqual(counts["left_out"], len(device["left_out"]))
        return report

    def device(self, *words, **options):
        (device,) = self.report(*words, **options)["devices"]
        return device


class OnDevice(Case):
    variables: ClassVar = {}

    def test_names_the_device_and_its_driver(self):
        which = os.environ["MEMSEAM_DEVICE"]
        device = self.device("--device", which, "--only", "images/odd_pitch/wrap")
        self.assertEqual(
            device["counts"], {"passed": 1, "failed": 0, "skipped": 0, "left_out": 0}
        )
        self.assertTrue(device["name"])
        drivers = {
            "cpu": "memseam",
            "opencl": r"OpenCL \d.*PoCL.*, version \d",
            "vulkan:llvmpipe": r"Vulkan 1\.\d+\.\d+, llvmpipe Mesa \d",
            "metal": r"macOS \d" if sys.platform == "darwin" else "a model of Metal",
        }
        self.assertRegex(device["driver"], drivers[which])
        self.assertIs(device["hardware"], which == "metal" and sys.platform == "darwin")


class Report(Case):
    def test_the_whole_suite_passes_on_the_cpu(self):
        report = self.report()
        self.assertRegex(report["version"], r"\A\d+\.\d+\.\d+\Z")
        self.assertIn(os.uname().release, report["host"])
        self.assertEqual([device["which"] for device in report["devices"]], ["cpu:0"])
        self.assertEqual(len(report["missing"]), 4)
        self.assertGreater(report["counts"]["passed"], 500)
        self.assertEqual(report["counts"]["left_out"], 0)

    def test_a_run_that_checks_nothing_does_not_pass(self):
        text = self.run_command("--only", "four_gibibytes", status=1).stdout
        self.assertIn("NOTHING WAS CHECKED: 0 passed, 0 failed, 1 skipped", text)

    def test_a_missing_device_fails(self):
        device = self.device("--device", "cpu:it's not here", status=1)
        self.assertIn("no device matches", device["problem"])
        text = self.run_command("--device", "cpu:it's not here", status=1).stdout
        line = next(line for line in text.splitlines() if "--device" in line)
        self.assertEqual(shlex.split(line)[-1], "cpu:it's not here")

    def test_bad_usage_names_its_cause(self):
        for words in (["--only", "nonesuch"], ["--size", "huge"], ["--seconds", "0"]):
            result = self.run_command(*words, status=2)
            self.assertEqual(result.stdout, "")
            self.assertIn(f'"{words[1]}"', result.stderr)


class FaultyDevice(Case):
    def check_copies_fail(self, fault, message, *words):
        device = self.device(*LARGE, *words, status=1, fault=fault)
        self.assertEqual([failure["test"] for failure in device["failures"]], COPYING)
        for failure in device["failures"]:
            self.assertRegex(failure["message"], message)
        self.assertGreater(device["counts"]["passed"], 0)
        self.assertEqual(device["left_out"], [])
        return device["failures"]

    def test_wrong_bytes_fail_and_replay(self):
        failure = self.check_copies_fail("copy:short", "1 wrong bytes")[0]
        replay = shlex.split(failure["replay"])[2:]
        self.assertEqual(
            self.device(*replay, status=1, fault="copy:short")["failures"], [failure]
        )
        self.assertEqual(self.device(*replay)["counts"]["passed"], 1)
        text = self.run_command(*LARGE, status=1, fault="copy:short").stdout
        self.assertIn(
            "FAILED {test}\n    {message}\n    {replay}\n".format(**failure), text
        )

    def test_a_crash_costs_one_test(self):
        self.check_copies_fail("copy:crash", "crashed with signal 6")
        self.check_copies_fail("copy:exit", "exited without an answer")

    def test_a_hang_costs_one_test(self):
        self.check_copies_fail("copy:hang", "hung", "--timeout", "3")

    def test_crashes_outside_the_tests_are_failures(self):
        for fault, step in (("open:crash", "opening"), ("close:crash", "closing")):
            device = self.device(*LARGE, status=1, fault=fault)
            self.assertIn(f"{step} the device: crashed", device["problem"])

    def test_devices_are_tested_though_the_list_crashes(self):
        report = self.report("--only", "large/", status=1, fault="list:crash")
        self.assertIn("crashed", report["listing_problem"])
        self.assertEqual([device["which"] for device in report["devices"]], ["cpu"])
        self.assertGreater(report["counts"]["passed"], 1)

    def test_a_driver_cannot_print_into_the_report(self):
        result = self.run_command(*LARGE, "--json", fault="copy:chatter")
        self.assertTrue(json.loads(result.stdout)["passed"])
        self.assertIn("something to say", result.stderr)

    def test_says_what_was_left_out(self):
        text = self.run_command("--seconds", "3", fault="copy:stall").stdout
        self.assertRegex(text, r"LEFT OUT for time: \w+ \d+, ")
        self.assertRegex(
            text, r"PASSED: \d+ passed, 0 failed, \d+ skipped, [1-9]\d* left out"
        )


if __name__ == "__main__":
    unittest.main()
