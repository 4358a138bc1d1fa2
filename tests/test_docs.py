"""Every example runs: scripts, the Python blocks of the manual, and docstrings."""

import doctest
import os
import pkgutil
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

import fuzzyc

ROOT = Path(__file__).resolve().parents[1]
PYTHON_BLOCK = re.compile(r"^```python\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def code_of(page):
    """A page's Python blocks as one program, in which each line keeps its number."""
    text, program = page.read_text(encoding="utf-8"), ""
    for block in PYTHON_BLOCK.finditer(text):
        program += "\n" * (text.count("\n", 0, block.start(1)) - program.count("\n")) + block[1]
    return program


def run_python(arguments, folder):
    search_path = os.pathsep.join(map(os.path.abspath, sys.path[1:]))
    result = subprocess.run(
        [sys.executable, *arguments],
        cwd=folder,
        env=os.environ | {"MPLBACKEND": "Agg", "PYTHONPATH": search_path},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout + result.stderr


def each_file(paths):
    return pytest.mark.parametrize("path", sorted(paths), ids=lambda path: path.name)


@each_file(ROOT.glob("examples/*.py"))
def test_example(path, tmp_path):
    run_python([path], tmp_path)


@each_file(page for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")] if code_of(page))
def test_page(path, tmp_path):
    run_python(["-c", code_of(path)], tmp_path)


def test_docstrings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "Agg")
    # Public objects claim the top module as theirs, so that is where doctest finds them.
    names = [module.name for module in pkgutil.iter_modules(fuzzyc.__path__, "fuzzyc.")]
    results = [doctest.testmod(import_module(name)) for name in ["fuzzyc", *names]]
    assert sum(result.attempted for result in results) > 0
    assert sum(result.failed for result in results) == 0
