"""Each way to break a command ends with one clear message, and nothing is lost."""

import os
import resource
import shutil
import signal
import subprocess
import sys
from compression import bz2, gzip, lzma, zstd
from pathlib import Path

import polars as pl
import pytest

OGIVE = [sys.executable, "-m", "ogive"]


@pytest.fixture
def model(run, customers):
    run("train", customers, "--target", "churn", "--features", "linear", "--C", 1)
    return Path("model.ogive")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--C 0", "--C must be a number above 0"),
        ("--C nan", "--C must be a number above 0"),
        ("--l1-ratio 2", "from 0 to 1"),
        ("--hidden 3,x", "layer sizes"),
        ("--hidden 0", "at least one unit"),
        ("--hidden 3 --l1-ratio 1", "--l1-ratio does not go with"),
        ("--hidden 3 --activation rule", "rule"),
        ("--epochs 3", "Add --hidden or --solver"),
        ("--hidden 3 --epochs 0", "--epochs must be a number above 0"),
        ("--hidden 3 --learning-rate nan", "--learning-rate must be a number above 0"),
        ("--solver newton", "auto, gd, sgd, adam"),
        ("--size 8", "--size is for pictures"),
        ("--features pixels", "linear, curved, polynomial"),
        ("--positive maybe", "'no', 'yes'"),
        ("--test nowhere.csv", "no file or folder nowhere.csv"),
        ("-o nowhere/m.ogive", "no folder nowhere"),
        ("-o .", "is a folder"),
        ("-o customers.csv", "would destroy"),
        ("-o same --report same", "would destroy"),
    ],
)
def test_a_bad_request_is_refused_before_anything_is_written(run, customers, options, message):
    before = customers.read_bytes()
    assert message in run.error("train", customers, "--target", "churn", *options.split())
    assert list(Path().iterdir()) == [Path("customers.csv")]
    assert customers.read_bytes() == before


def test_an_output_may_not_replace_an_input_by_any_name(run, customers, colours, model):
    Path("link.csv").symlink_to(customers)
    for output in ("link.csv", model):
        assert "would destroy" in run.error("predict", model, customers, "-o", output)
    assert "would destroy" in run.error("train", colours, "-o", colours / "red/1.png")


def test_a_read_only_folder_is_refused_before_training(run, customers, monkeypatch):
    monkeypatch.setattr(os, "access", lambda _, mode: mode != os.W_OK)  # root may write anywhere
    assert "read-only" in run.error("train", customers, "--target", "churn")


def test_the_wrong_kind_of_data_is_named(run, data, customers, colours, model):
    assert "holds pictures" in run.error("predict", model, colours)
    assert "holds LIBSVM data" in run.error("evaluate", model, data / "sparse/heart_scale")
    assert "not an Ogive model" in run.error("predict", customers, model)
    run("train", colours, "--size", 4, "-o", "colours.ogive")
    assert "holds a table" in run.error("predict", "colours.ogive", customers)
    assert "two classes" in run.error("predict", "colours.ogive", colours, "--threshold", 0.3)


def test_one_class_is_refused(run):
    Path("one").write_text("1 1:1\n+1 2:1\n")
    assert "only '1'" in run.error("train", "one")


def fill_disk():
    resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))


def test_a_full_disk_leaves_the_earlier_model(customers, model):
    before = model.read_bytes()
    command = [*OGIVE, "train", customers, "--target", "churn", "--C", "2", "-o", model]
    result = subprocess.run(command, capture_output=True, text=True, preexec_fn=fill_disk)
    assert (result.returncode, result.stderr) == (1, "Error: model.ogive: File too large\n")
    assert model.read_bytes() == before
    assert sorted(map(str, Path().iterdir())) == ["customers.csv", "model.ogive"]


def test_a_full_disk_is_named_when_polars_meets_it(customers, model):
    command = [*OGIVE, "predict", model, customers, "-o", "out.parquet"]
    result = subprocess.run(command, capture_output=True, text=True, preexec_fn=fill_disk)
    assert result.stderr.startswith("Error: out.parquet: File too large")
    assert sorted(map(str, Path().iterdir())) == ["customers.csv", "model.ogive"]


def test_a_dash_names_standard_output(run, customers, model):
    assert len(run.table("predict", model, customers, "-o", "-")) == 600


def test_a_closed_pipe_ends_quietly(customers, model):
    with subprocess.Popen(
        [*OGIVE, "predict", model, customers], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == 128 + signal.SIGPIPE


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interrupted_prediction_leaves_the_earlier_file(
    run, customers, model, monkeypatch, stop
):
    Path("out.csv").write_text("earlier")
    signal.signal(signal.SIGHUP, signal.SIG_DFL)  # in case the tests run under nohup
    monkeypatch.setattr(pl.DataFrame, "write_csv", lambda *_, **__: signal.raise_signal(stop))
    assert "Stopped" in run("predict", model, customers, "-o", "out.csv", status=130).stderr
    assert Path("out.csv").read_text() == "earlier"
    assert sorted(map(str, Path().iterdir())) == ["customers.csv", "model.ogive", "out.csv"]


def test_an_interruption_while_the_command_loads_is_quiet(tmp_path):
    (tmp_path / "typer.py").write_text("raise KeyboardInterrupt")  # found first, by python -m
    result = subprocess.run([*OGIVE, "--help"], capture_output=True, cwd=tmp_path)
    assert (result.returncode, result.stderr) == (130, b"")


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        ("--help", {"numpy", "polars", "rich"}),
        ("predict model.ogive customers.csv", {"sklearn", "numba", "matplotlib", "PIL"}),
    ],
)
def test_quick_commands_import_no_slow_library(model, arguments, unwanted):
    command = [sys.executable, "-X", "importtime", "-m", "ogive", *arguments.split()]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "typer" in imported
    assert not imported & unwanted


@pytest.mark.parametrize("arguments", ["--help", "--version", "train --help"])
def test_help_into_a_full_disk_ends_with_one_message(arguments):
    with Path("/dev/full").open("w") as full:
        result = subprocess.run([*OGIVE, *arguments.split()], stdout=full, stderr=subprocess.PIPE)
    assert (result.returncode, result.stderr) == (1, b"Error: No space left on device\n")


def test_a_run_that_nobody_reads_still_writes_its_files(run, customers):
    command = [*OGIVE, "train", customers, "--target", "churn", "--C", "1", "--report", "page.html"]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        preexec_fn=lambda: os.close(2),
        env=os.environ | {"PYTHONUNBUFFERED": "1"},
    ) as process:
        process.stdout.close()
    assert process.returncode == 128 + signal.SIGPIPE
    assert sorted(map(str, Path().iterdir())) == ["customers.csv", "model.ogive", "page.html"]


@pytest.mark.parametrize(
    ("suffix", "packing"), [("gz", gzip), ("bz2", bz2), ("xz", lzma), ("zst", zstd)]
)
def test_a_damaged_compressed_file_is_named(run, suffix, packing):
    packed = bytearray(packing.compress(b"".join(b"%d 1:%d\n" % (n % 2, n) for n in range(999))))
    packed[100:120] = bytes(20)
    Path(f"rows.{suffix}").write_bytes(packed)
    assert f"rows.{suffix}" in run.error("train", f"rows.{suffix}")


def test_a_zip_file_is_to_be_unpacked(run, colours):
    assert "Unpack" in run.error("train", shutil.make_archive("colours", "zip", colours))


def test_predicting_fails_when_no_picture_can_be_read(run, colours):
    run("train", colours, "--size", 4)
    Path("broken.jpg").write_text("not a picture")
    result = run("predict", "model.ogive", "broken.jpg", status=1)
    assert "broken.jpg,,,,,unreadable" in result.stdout
