"""The manual's recipes on a GPU, which CI lacks. They need PyTorch, Triton, CuPy and cuda.core."""

from pathlib import Path

import torch
import triton
import warpsmith.triton
from support import InScratchFolder
from triton.tools.tensor_descriptor import TensorDescriptor
from triton_kernels import add, double_tile


class Recipes(InScratchFolder):
    def multiplies(self, program):
        output = self.python(program)
        print(output)
        self.assertIn("µs on", output)
        self.assertEqual(output.split()[-1], "15.0")

    def test_triton(self):
        self.assertLessEqual(len(Path("with_triton.py").read_text().splitlines()), 10)
        self.multiplies("with_triton.py")

    def test_cupy(self):
        self.multiplies("with_cupy.py")

    def test_cuda_core(self):
        self.multiplies("with_cuda_core.py")


class Launches(InScratchFolder):
    def test_an_edit_stays_with_its_specialisation_and_its_block(self):
        x, y, out = (torch.full((4096,), value, device="cuda") for value in (3.0, 5.0, 0.0))
        tuned = triton.autotune([triton.Config({"BLOCK": 512}, num_warps=2)], key=["n"])(add)

        def result(function, **options):
            function[lambda meta: (4096 // meta["BLOCK"],)](x, y, out.zero_(), 4096, **options)
            return out.unique().tolist()

        with warpsmith.triton.record() as launches:
            self.assertEqual(result(tuned), [8])
        self.assertEqual(launches[0].report().kernels[0].grid, (8, 1, 1))
        Path("add.sass").write_text(warpsmith.triton.extract(launches[0].kernel, names=True).replace("FADD", "FMUL"))
        with warpsmith.triton.edited("add.sass"):
            self.assertEqual(result(tuned), [15])
            self.assertEqual(result(add, BLOCK=512, num_warps=4), [8])
        self.assertEqual(result(tuned), [8])
        add.device_caches.clear()
        self.assertEqual(result(tuned), [8])

    def test_tensor_descriptors(self):
        x, out = (torch.full((256, 64), value, device="cuda") for value in (3.0, 0.0))
        source, target = (TensorDescriptor.from_tensor(each, [64, 64]) for each in (x, out))
        with warpsmith.triton.record() as launches:
            kernel = double_tile[(4,)](source, target)
        self.assertEqual(launches[0].report().kernels[0].grid, (4, 1, 1))
        with warpsmith.triton.edited(warpsmith.triton.extract(kernel).replace("FADD", "FMUL")):
            double_tile[(4,)](source, target)
        self.assertEqual(out.unique().tolist(), [9])
