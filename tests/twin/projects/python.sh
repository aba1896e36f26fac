#!/bin/bash
# A Python package with a virtual environment, unittest and a .env.
set -eu
mkdir ledger tests
touch ledger/__init__.py tests/__init__.py
printf 'def balance(entries):\n    return sum(entries)\n' >ledger/core.py
cat >ledger/report.py <<'END'
import multiprocessing
import sys

from ledger.core import balance

if __name__ == "__main__":
    with multiprocessing.Manager() if "--shared" in sys.argv else multiprocessing.Pool(2):
        print(balance([1, 2]))
END
cat >tests/test_core.py <<'END'
import tempfile
import unittest

from ledger.core import balance


class Balance(unittest.TestCase):
    def test_adds_a_file(self):
        with tempfile.TemporaryFile("w+") as file:
            file.write("1 2")
            file.seek(0)
            self.assertEqual(balance(map(int, file.read().split())), 3)
END
echo tinytable >requirements.txt
echo 'LEDGER_KEY=dummy' >.env
printf '.venv\n__pycache__\n.env\n*.log\n*.db\n' >.gitignore
python3 -m venv .venv
git add -A
git commit -qm Start
