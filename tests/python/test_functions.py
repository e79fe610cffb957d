"""The functions of the package, which need neither CUDA nor a GPU."""

import dataclasses
import html
import json
import os
import pickle
import subprocess
import sysconfig
import unittest.mock
import warnings
from importlib import metadata
from pathlib import Path

import warpsmith
from support import CHECKOUT, FIXTURES, InScratchFolder

HAZARD = """.arch sm_90
.kernel early
--:-:1:-:2  S2R R0, SR_TID.X;
--:-:-:-:1  IADD3 R2, R0, 0x1, RZ;
--:-:-:-:5  EXIT;
"""
SLOW = FIXTURES / "twins/fit/slow.cubin"
LAUNCH = {"grid": (128, 128), "block": [32, 8], "arguments": ["f32x16777216"] * 2 + ["u32=4096"] * 2}


class Functions(InScratchFolder):
    def test_main_job(self):
        cubin = warpsmith.assemble(CHECKOUT / "docs/examples/vector_add.sass")
        source = warpsmith.extract(cubin)
        self.assertEqual(warpsmith.check(source, level="error"), [])
        self.assertEqual(warpsmith.insert(source, cubin), cubin)
        edited = warpsmith.extract(warpsmith.insert(source.replace("FADD", "FMUL"), cubin))
        self.assertEqual(edited, source.replace("FADD", "FMUL"))

    def test_the_package_runs_its_own_program_and_installs_the_command(self):
        self.assertNotIn(CHECKOUT, warpsmith.program().parents)
        command = Path(sysconfig.get_path("scripts"), "warpsmith")
        version = subprocess.check_output([command, "--version"], text=True)
        self.assertEqual(version.split(), ["warpsmith", metadata.version("warpsmith")])
        self.assertEqual(subprocess.run([command, "no-such"], capture_output=True, check=False).returncode, 2)

    def test_the_manual(self):
        self.assertGreater(float(self.python("functions.py").split()[0]), 0)

    def test_every_kind_of_input_gives_the_same_and_no_file_changes(self):
        cubin = Path("add.sm_90.cubin").read_bytes()
        text = warpsmith.extract(cubin).replace("FADD", "FMUL")
        Path("-o.sass").write_text(text)
        Path("-").write_bytes(cubin)
        before = {path: path.read_bytes() for path in Path().iterdir()}
        results = {
            warpsmith.insert(source, binary)
            for source in (text, text.encode(), "-o.sass", Path("-o.sass"))
            for binary in (cubin, memoryview(cubin), "add.sm_90.cubin", Path("-"))
        }
        self.assertEqual(len(results), 1)
        self.assertNotIn(cubin, results)
        self.assertEqual({path: path.read_bytes() for path in Path().iterdir()}, before)

    def test_errors_carry_their_diagnostics(self):
        found = warpsmith.check(HAZARD, level="error")
        self.assertEqual([(item.code, item.line, item.column) for item in found], [("missing-wait", 4, 23)])
        self.assertRegex(str(found[0]), r"^<stdin>:4:23: error: .* \[missing-wait\]$")
        for call in (
            lambda: warpsmith.assemble(HAZARD),
            lambda: warpsmith.insert(HAZARD, "add.sm_90.cubin", kernel="add"),
        ):
            with self.assertRaisesRegex(warpsmith.Error, "IADD3 R2") as raised:
                call()
            self.assertIn(found[0], raised.exception.diagnostics)
            self.assertEqual(pickle.loads(pickle.dumps(raised.exception)).diagnostics, raised.exception.diagnostics)
        with self.assertRaises(warpsmith.Error) as raised:
            warpsmith.report(HAZARD.replace("IADD3", "IADD9"))
        self.assertEqual([item.line for item in raised.exception.diagnostics], [4])

    def test_a_forced_hazard_is_a_warning_at_the_call(self):
        with self.assertWarnsRegex(warpsmith.WarpsmithWarning, "missing-wait") as warned:
            self.assertTrue(warpsmith.assemble(HAZARD, force=True).startswith(b"\x7fELF"))
        self.assertEqual(warned.filename, __file__)

    def test_refusals_name_their_cause(self):
        for function in (warpsmith.check, warpsmith.extract, warpsmith.assemble, warpsmith.report, warpsmith.optimize):
            with self.assertRaisesRegex(warpsmith.Error, "absent.cubin"):
                function("absent.cubin")
            with self.assertRaisesRegex(warpsmith.Error, "sm_1'"):
                function("add.sm_90.cubin", arch="sm_1")
        elsewhere = unittest.mock.patch.dict(os.environ, WARPSMITH_PROGRAM="absent")
        with elsewhere, self.assertRaisesRegex(warpsmith.Error, "cannot run absent"):
            warpsmith.check(HAZARD)

    @unittest.skipIf(os.name == "nt", "Perl cannot be confined there")
    def test_defines_reach_perl(self):
        source = ".kernel k\nMOV R0, [+ our $n + our $on +];\nEXIT;\n"
        cubin = warpsmith.assemble(source, arch="sm_80", defines={"n": 41, "on": True})
        self.assertRegex(warpsmith.extract(cubin), r"(?s)sm_80.*MOV R0, 0x2a;")

    def test_options_reach_the_program(self):
        self.assertIn(".arch sm_80", warpsmith.extract(FIXTURES / "add.fatbin", arch="sm_80"))
        self.assertNotIn("--:", warpsmith.extract("add.sm_90.cubin", names=True))

    def test_report(self):
        report = warpsmith.report(SLOW, kernel="transpose_smem", gpu="h200", **LAUNCH)
        (kernel,) = report.kernels
        self.assertEqual((kernel.gpu, kernel.grid, kernel.block), ("h200", (128, 128, 1), (32, 8, 1)))
        self.assertEqual((kernel.findings[0].code, kernel.findings[0].line), ("shared-bank-conflict", 14))
        self.assertEqual(max(access.excess for access in kernel.accesses), 32)
        self.assertRegex(str(report), r"slow.cu:14: .*\[shared-bank-conflict\]")
        framed = html.unescape(report._repr_html_().split('srcdoc="')[1].split('"')[0])
        self.assertEqual(framed.replace('<base href="about:srcdoc">', ""), report.html)

    def test_a_report_is_what_the_command_prints(self):
        report = warpsmith.report(SLOW)

        def printed(*options):
            return subprocess.check_output([warpsmith.program(), "report", SLOW, *options]).decode()

        self.assertEqual((report.text, report.html), (printed("--text"), printed()))
        kernels = json.loads(json.dumps([dataclasses.asdict(kernel) for kernel in report.kernels]))
        self.assertEqual(kernels, json.loads(printed("--json"))["kernels"])

    def test_optimize(self):
        original = (FIXTURES / "twins/fit/fit.cubin").read_bytes()
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            result = warpsmith.optimize(original, kernel="moments<4>")
        self.assertIn("changed 1 of 1", result.summary)
        self.assertNotEqual(result.binary, original)
        self.assertEqual(warpsmith.check(result.binary, kernel="moments<4>", level="error"), [])

    def test_allow_hides_warnings_and_never_an_error(self):
        source = ".kernel add\n--:-:-:-:5 FMUL R1, R2, R4;\n--:-:-:-:5 EXIT;\n"
        with self.assertWarnsRegex(warpsmith.WarpsmithWarning, "bank-conflict"):
            warpsmith.insert(source, "add.sm_90.cubin", allow=[])
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            warpsmith.insert(source, "add.sm_90.cubin")
        self.assertNotIn("bank-conflict", "".join(str(each.message) for each in caught))
        with self.assertRaisesRegex(warpsmith.Error, "missing-wait"):
            warpsmith.insert(HAZARD, "add.sm_90.cubin", kernel="add", allow=["missing-wait"])
