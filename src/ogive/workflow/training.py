"""From raw data to a model: read, hold out, choose, fit, measure, and refit on everything."""

import math
import shlex
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from ogive.errors import InputError
from ogive.features.protocol import Features
from ogive.progress import Progress, silent
from ogive.report.results import PenaltyCurve, Results
from ogive.text import listed
from ogive.workflow.classes import check_count, merge_spellings, put_last
from ogive.workflow.dataset import Dataset
from ogive.workflow.evaluation import Evaluation, evaluate
from ogive.workflow.fitting import choose, fit_layers
from ogive.workflow.kinds import as_input, input_for, module_for, name_of, recognise
from ogive.workflow.metrics import measure
from ogive.workflow.model import Model
from ogive.workflow.options import Options
from ogive.workflow.splits import N_FOLDS, deal

# Features learned from this many rows are kept for the refit: a fifth more would not move them.
_AMPLE_ROWS = 200_000


def train(data: Any, *, test: Any = None, progress: Progress = silent, **options: Any) -> Model:
    """Train a model on pictures, a table or a LIBSVM file, as `ogive train` does.

    Args:
        data: A path or a data frame.
        test: Examples for the figures. Without it, a fifth of `data` is held out for them, and
            the model is then refitted on everything.
        progress: Called with a stage's name, the steps done and the steps in all.
        options: Those of the command, such as `target="churn"` or `hidden=(20, 7)`.
    """
    chosen = Options(**options)
    data = as_input(data)
    kind = recognise(data) or "tables"
    chosen.check(kind)
    if test is not None:
        test = input_for(kind, test)
    command = _command(data, test, chosen)
    notices: list[str] = []
    if kind == "pictures":
        chosen, notices = module_for(kind).settle(chosen)
        if isinstance(data, Path):
            data, found = module_for(kind).find_split(data)
            test = found if test is None else test
    with ExitStack() as cleanup:
        dataset = _read(kind, data, chosen, cleanup, progress)
        notices += dataset.examples.notices + _settle_classes(dataset, data, chosen)
        model = _train(kind, dataset, data, test, chosen, progress)
    model.results["command"] = command
    model.results["notices"] = list(dict.fromkeys(notices + model.results["notices"]))
    return model


def _read(
    kind: str, data: Any, options: Options, cleanup: ExitStack, progress: Progress
) -> Dataset:
    if options.scheduler is not None:
        from ogive.workflow.cluster import read_on_cluster

        return read_on_cluster(data, options, cleanup, progress)
    if kind == "tables" and module_for(kind).is_large(data):
        from ogive.workflow.streaming import read_streamed

        return read_streamed(data, options, cleanup, progress)
    examples = module_for(kind).read_training(data, options, progress)
    groups = module_for(kind).copy_ids(examples.fingerprints) if kind == "pictures" else None
    return Dataset(examples.labels, examples, np.arange(len(examples)), groups=groups)


def _settle_classes(dataset: Dataset, data: Any, options: Options) -> list[str]:
    """Merge and order the dataset's classes, and return a notice if some are too small."""
    labels = merge_spellings(dataset.labels)
    if len(labels.names) < 2:
        found = f"only {listed(labels.names)}" if labels.names else "none"
        raise InputError(f"Training needs two classes or more, and {name_of(data)} has {found}.")
    check_count(len(labels.names))
    if options.positive is not None:
        labels = put_last(labels, str(options.positive))
    dataset.labels = labels
    scarce = [labels.names[code] for code in np.flatnonzero(np.bincount(labels.codes) < N_FOLDS)]
    notice = f"These classes have under {N_FOLDS} examples, too few to judge: {listed(scarce)}."
    return [notice] if scarce else []


def _train(
    kind_name: str, dataset: Dataset, data: Any, test: Any, options: Options, progress: Progress
) -> Model:
    kind = module_for(kind_name)
    classes, labels = dataset.labels.names, dataset.labels.codes
    everything = np.ones(len(labels), bool)
    is_training = everything
    if test is None:
        is_training = deal(labels, dataset.groups, options.seed) != 0

    options, penalty = choose(
        kind,
        _candidate_features(kind_name, options),
        dataset.sample(is_training, options.seed),
        len(classes),
        options,
        progress,
    )
    progress("Encoding", 0, None)
    features = kind.fit_features(dataset.values(is_training), options)
    matrix = dataset.encode(features)
    start = penalty.start if penalty else None
    fit = fit_layers(matrix, labels, len(classes), is_training, options, start, progress)
    scores = dataset.score(fit.layers, matrix)
    training_metrics = measure(scores[is_training], labels[is_training], classes)

    held_out = None
    if not is_training.all():
        held_out = _held_out(dataset, data, scores, np.flatnonzero(~is_training))
        if len(labels) < _AMPLE_ROWS:
            del matrix  # before its successor is built
            features = kind.fit_features(dataset.values(everything), options)
            matrix = dataset.encode(features)
        fit = fit_layers(matrix, labels, len(classes), everything, options, fit.solution, progress)
    del matrix, scores

    results = Results(
        data=name_of(data),
        command="",
        kind=kind_name,
        features=features.name,
        model=_in_words(kind_name, features, options),
        classes=classes,
        train=training_metrics,
        test=None,
        held_out=held_out is not None,
        loss_curve=fit.loss_curve,
        skipped=[entry._asdict() for entry in dataset.examples.skipped],
        notices=fit.notices,
    )
    if options.C is not None:
        results["C"] = None if math.inf == options.C else options.C
    if penalty is not None:
        results["cross_validation"] = PenaltyCurve(
            Cs=np.asarray(penalty.Cs).tolist(), log_losses=np.asarray(penalty.losses).tolist()
        )
    model = Model(kind_name, features, fit.layers, classes, results, held_out)
    if test is not None:
        model.evaluation = tested = evaluate(model, test, options, progress=progress)
        results["skipped"] += [entry._asdict() for entry in tested.skipped]
        results["notices"] += tested.notices
    if model.evaluation is not None:
        results["test"] = model.evaluation.metrics
    if kind_name == "pictures":
        from ogive.workflow.copies import misleading_copies

        results["copies"] = misleading_copies(dataset, model.evaluation)
    if kind_name == "tables":
        sample = dataset.sample(everything, options.seed)
        C = options.C or 1.0
        results |= kind.describe(model, sample.values, sample.labels, sample.folds, C, progress)
    return model


def _candidate_features(kind: str, options: Options) -> list[str]:
    if options.features != "auto":
        return [options.features]
    if options.degree is not None:
        return ["polynomial"]
    return ["linear", "curved"] if kind == "tables" else ["linear"]


def _held_out(dataset: Dataset, data: Any, scores: np.ndarray, rows: np.ndarray) -> Evaluation:
    labels, sources = dataset.labels.codes[rows], dataset.examples.sources
    return Evaluation(
        data,
        labels,
        scores[rows],
        measure(scores[rows], labels, dataset.labels.names),
        sources and [sources[row] for row in rows],
    )


def _in_words(kind: str, features: Features, options: Options) -> str:
    model = "logistic regression"
    if options.hidden:
        model = f"a network with hidden layers of {', '.join(map(str, options.hidden))} units"
    if kind == "pictures":
        return f"{model} on {module_for(kind).describe_features(features)}"
    return f"{model} on {features.name} features"


def _command(data: Any, test: Any, options: Options) -> str:
    """What repeats the run: a command line, or a call where the data was in memory."""
    if not isinstance(data, Path) or not isinstance(test, Path | None):
        arguments = ["data", *(["test=test"] if test is not None else [])]
        arguments += [f"{name}={value!r}" for name, value in options.given().items()]
        return f"ogive.train({', '.join(arguments)})"
    words = ["ogive", "train", str(data), *(["--test", str(test)] if test else [])]
    return " ".join([shlex.join(words), *options.as_arguments()])
