"""warpsmith.triton on the real Triton, with a driver that only notes which cubin each launch would run."""

import os
import tempfile
import threading
import unittest.mock
import warnings
from pathlib import Path

import numpy
import triton
import warpsmith
from support import InScratchFolder
from triton.backends.compiler import GPUTarget
from triton.tools.tensor_descriptor import TensorDescriptor
from triton_kernels import add, column_sums, double_tile, mixed
from warpsmith.triton import edited, extract, record, report


class Driver:
    """Each device is another chip. A loaded function is its cubin."""

    def __init__(self):
        self.utils, self.device, self.ran = self, 0, []

    def get_current_device(self):
        return self.device

    def get_current_stream(self, device):
        return 0

    def get_current_target(self):
        return GPUTarget("cuda", (90, 80)[self.device], 32)

    def get_device_properties(self, device):
        return {"max_shared_mem": 1 << 17}

    def load_binary(self, name, cubin, shared, device):
        return object(), cubin, 0, 0, 1024

    def launcher_cls(self, source, metadata):
        return lambda x, y, z, stream, function, *rest: self.ran.append(function)


class Tensor:
    def __init__(self, array):
        self.array, self.dtype, self.shape = array, array.dtype, array.shape

    def data_ptr(self):
        return 0

    def stride(self):
        return [step // self.array.itemsize for step in self.array.strides]


def tensor(*shape, dtype="float32"):
    return Tensor(numpy.empty(shape, dtype))


driver = Driver()
X = tensor(4096)


def setUpModule():
    cache = tempfile.TemporaryDirectory()
    unittest.addModuleCleanup(cache.cleanup)
    os.environ["TRITON_CACHE_DIR"] = cache.name
    triton.runtime.driver.set_active(driver)


def launch(n=4096, **options):
    return add[(16,)](X, X, X, n, **options)


def multiplied():
    return "FMUL R" in warpsmith.extract(driver.ran[-1])


def product():
    return extract(launch()).replace("FADD", "FMUL")


class Reports(InScratchFolder):
    def test_findings_stand_on_python_lines(self):
        x, out = tensor(1024, 4096), tensor(4096)
        kernel = column_sums[(4096,)](x, out, 4096, BLOCK=1024, num_warps=8)
        result = report(kernel, (4096,), x, out, stride=4096, num_warps=8)
        (own,) = result.kernels
        self.assertEqual((own.grid, own.block, own.assumptions), ((4096, 1, 1), (256, 1, 1), ()))
        self.assertGreater(own.microseconds, 0)
        finding = own.findings[0]
        self.assertEqual(finding.code, "uncoalesced-access")
        self.assertIn("# strided", Path(finding.path).read_text().splitlines()[finding.line - 1])
        self.assertIn("# strided", result.html)
        # The work of tl.sum counts for the line that calls it.
        self.assertEqual({line.file for line in own.lines}, {"triton_kernels.py"})
        self.assertEqual((own.lines[1].line, own.lines[1].share > 0.02), (finding.line + 1, True))
        self.assertEqual(report(kernel).kernels[0].block, (256, 1, 1))

    def test_a_kernel_that_was_compiled_by_hand(self):
        signature = {"n": "i32", "x": "*fp32", "y": "*fp32", "out": "*fp32"}
        source = triton.compiler.ASTSource(add, signature, {"BLOCK": 512, "UNUSED": 0})
        kernel = triton.compile(source, target=GPUTarget("cuda", 90, 32))
        result = report(kernel, lambda meta: (meta["n"] // meta["BLOCK"],), X.array, X, "f32x4096", 4096, gpu="h200")
        self.assertEqual((result.kernels[0].grid, result.kernels[0].gpu), ((8, 1, 1), "h200"))
        with self.assertRaisesRegex(TypeError, "add also takes out, n"):
            report(kernel, (8,), X, X)
        with self.assertRaisesRegex(TypeError, "not JITFunction"):
            report(add)

    def test_record_fills_in_each_kind_of_argument(self):
        rows = Tensor(numpy.empty((8, 100), "float16")[:, :10])
        with record() as launches:
            for _ in range(2):
                mixed[(2, 3)]((rows, -7), None, tensor(32, dtype="bool"), float("-inf"), True, 1 << 40, 1)
            add[(0,)](X, X, X, 0)
            launch(num_ctas=2)
        launch()
        first, second = launches
        words = ("f16x710=random", "i32=-7", "u8x32=random", "f32=-inf", "u8=1", f"i64={1 << 40}", "u64=0", "u64=0")
        self.assertEqual((first.grid, first.arguments, second.grid), ((2, 3, 1), words, (32, 1, 1)))
        for each in launches:
            self.assertEqual(each.report().kernels[0].grid, each.grid)

    def test_tensor_descriptors_with_and_without_tma(self):
        self.addCleanup(setattr, driver, "device", 0)
        tiles = TensorDescriptor(tensor(256, 64, dtype="float16"), [256, 60], [64, 1], [64, 64])
        for driver.device, word in enumerate(["f16x256x64:box64x64:swizzle128=random", "f16x16384=random"]):
            with record() as launches:
                double_tile[(4,)](tiles, tiles)
            self.assertEqual(launches[0].arguments[0], word)
            self.assertEqual(launches[0].report().kernels[0].grid, (4, 1, 1))


class Edits(InScratchFolder):
    def test_an_edited_file_runs_within_the_block_only(self):
        kernel = launch()
        Path("add.sass").write_text(extract(kernel, "add.sass").replace("FADD", "FMUL"))
        with edited("add.sass"):
            self.assertIs(launch(), kernel)
            self.assertTrue(multiplied())
            kernel[(16, 1, 1)](X, X, X, 4096, 256, 0)
            self.assertTrue(multiplied())
            kept = kernel.run
            driver.ran.clear()
            thread = threading.Thread(target=launch)
            thread.start()
            thread.join()
            self.assertTrue(multiplied())
        launch()
        self.assertFalse(multiplied())
        kept(16, 1, 1, 0, kernel.function)
        self.assertFalse(multiplied())

    def test_no_other_specialisation_takes_it(self):
        self.addCleanup(setattr, driver, "device", 0)
        with self.assertWarnsRegex(warpsmith.WarpsmithWarning, "did not run") as warned, edited(product()):
            for change in ({"num_warps": 2}, {"num_stages": 1}, {"BLOCK": 128}, {"UNUSED": 1}, {"n": 4095}):
                launch(**change)
                self.assertFalse(multiplied(), change)
            driver.device = 1
            launch()
            self.assertFalse(multiplied())
        self.assertEqual(warned.filename, __file__)

    def test_what_is_compiled_within_the_block_is_cached_without_it(self):
        source = product()
        add.device_caches.clear()
        with unittest.mock.patch.dict(os.environ, TRITON_CACHE_DIR=os.path.abspath("cache")), edited(source):
            kernel = launch()
            self.assertTrue(multiplied())
        self.assertEqual([path.read_bytes() for path in Path("cache").rglob("*.cubin")], [kernel.asm["cubin"]])
        launch()
        self.assertFalse(multiplied())

    def test_the_innermost_edit_wins_and_can_be_reported_on(self):
        outer, inner = product(), extract(launch(), names=True)
        with record() as launches, edited(outer):
            with edited(inner):
                launch()
                self.assertFalse(multiplied())
            launch()
            self.assertTrue(multiplied())
        self.assertEqual(["FMUL" in each.report().html for each in launches], [False, True])

    def test_a_faulty_edit_never_runs(self):
        source = product().replace("EXIT;", "EXIT R0, R1;")
        driver.ran.clear()
        with warnings.catch_warnings(), self.assertRaises(warpsmith.Error) as raised, edited(source):
            warnings.simplefilter("error")
            launch()
        self.assertEqual(driver.ran, [])
        self.assertIn("EXIT R0", source.splitlines()[raised.exception.diagnostics[0].line - 1])
        launch()
        self.assertFalse(multiplied())
        with self.assertRaisesRegex(warpsmith.Error, "has no line"), edited(warpsmith.extract(driver.ran[-1])):
            pass

    def test_extract_keeps_an_edited_file(self):
        text = extract(launch(), "add.sass")
        extract(launch(), "add.sass")
        Path("add.sass").write_text(product())
        with self.assertRaises(FileExistsError):
            extract(launch(), "add.sass")
        self.assertEqual(Path("add.sass").read_text(), product())
        extract(launch(), "add.sass", overwrite=True)
        self.assertEqual(Path("add.sass").read_text(), text)
