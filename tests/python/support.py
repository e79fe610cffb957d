"""What the tests of the Python package share. They run on an installed package, from any folder."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
FIXTURES = CHECKOUT / "tests/fixtures"


class InScratchFolder(unittest.TestCase):
    """Each test runs in a new folder, which holds `add.sm_90.cubin` and the programs of the manual."""

    def setUp(self):
        folder = tempfile.TemporaryDirectory(prefix="my wörk ")
        self.addCleanup(folder.cleanup)
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(folder.name)
        shutil.copy(FIXTURES / "add.sm_90.cubin", ".")
        manual = (CHECKOUT / "docs/python.md").read_text(encoding="utf-8")
        for name, text in re.findall(r"<!-- file: (\S+) -->\n```python\n(.*?)```", manual, re.DOTALL):
            Path(name).write_text(text, encoding="utf-8")

    def python(self, *arguments):
        done = subprocess.run([sys.executable, *arguments], capture_output=True, encoding="utf-8", check=False)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout
