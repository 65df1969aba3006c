import os
import subprocess
import sys
import zipfile
from pathlib import Path


def test_the_built_wheel_runs_the_demo_and_writes_a_report(tmp_path):
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path]
    subprocess.run(build, cwd=Path(__file__).parents[1], check=True, capture_output=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")
    assert (tmp_path / "site" / "ogive" / "py.typed").exists()

    def run(*arguments):
        environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
        command = [sys.executable, "-m", "ogive", *arguments]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)

    assert "accuracy" in run("demo", "digits").lower()
    run("train", "digits", "--size", "8", "--C", "1", "--report", "digits.html")
    assert "<svg" in (tmp_path / "digits.html").read_text("utf-8")
