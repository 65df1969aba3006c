"""From raw data to a model: read, hold out, choose, fit, measure, and refit on everything."""

import math
import shlex
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ogive.errors import InputError
from ogive.features.protocol import Features
from ogive.progress import Progress, silent
from ogive.report.results import Metrics, PenaltyCurve, Results
from ogive.text import listed
from ogive.workflow.choosing import choose
from ogive.workflow.classes import check_count, merge_spellings, put_last
from ogive.workflow.dataset import Dataset
from ogive.workflow.evaluation import Evaluation, evaluate
from ogive.workflow.fitting import fit_layers
from ogive.workflow.kinds import as_input, input_for, module_for, name_of, recognise
from ogive.workflow.metrics import measure
from ogive.workflow.model import Model
from ogive.workflow.notices import announce
from ogive.workflow.options import Options
from ogive.workflow.repeats import describe_copies
from ogive.workflow.splits import N_FOLDS, deal, join_groups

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
    kind = recognise(data) or ("pictures" if isinstance(data, Path) and data.is_dir() else "tables")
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
        if kind == "tables":
            from ogive.workflow.subjects import keep_subjects_together

            notices += keep_subjects_together(dataset, data, test, chosen, progress)
        notices += _keep_copies_together(kind, dataset, data, chosen, progress)
        if test is not None:
            module_for(kind).check_test(test, dataset.examples.values, dataset.labels.names, chosen)
        model = _train(kind, dataset, data, test is None, chosen, progress)
    if test is not None:
        _add_test(model, test, chosen, progress)
    _add_findings(model, dataset, chosen.seed, progress)
    model.results["command"] = command
    model.results["notices"] = list(dict.fromkeys(notices + model.results["notices"]))
    announce(model.results)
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
    return Dataset(examples.labels, examples, np.arange(len(examples)))


def _keep_copies_together(
    kind: str, dataset: Dataset, data: Any, options: Options, progress: Progress
) -> list[str]:
    if (firsts := module_for(kind).find_copies(dataset, data, options, progress)) is None:
        return []
    groups = firsts if dataset.groups is None else join_groups(firsts, dataset.groups)
    if groups is None:
        return []
    dataset.groups = groups
    return [] if kind == "pictures" else [describe_copies(firsts)]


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
    kind: str, dataset: Dataset, data: Any, holds_out: bool, options: Options, progress: Progress
) -> Model:
    classes, labels = dataset.labels.names, dataset.labels.codes
    everything = np.ones(len(labels), bool)
    is_training = deal(labels, dataset.groups, options.seed) != 0 if holds_out else everything

    choice = choose(kind, dataset.sample(is_training, options.seed), options, progress)
    options = choice.options
    progress("Encoding", 0, None)
    features = choice.fit_features(kind, dataset.values(is_training))
    matrix = dataset.encode(features)
    fit = fit_layers(dataset, matrix, is_training, options, choice.start, progress)
    layers = choice.hedged(fit.layers, features, dataset, is_training)
    training_metrics, held_out = _measure(dataset, data, dataset.score(layers, matrix), is_training)

    if held_out is not None:
        if len(labels) < _AMPLE_ROWS and dataset.is_in_memory:
            del matrix  # before its successor is built
            features = choice.fit_features(kind, dataset.values(everything))
            matrix = dataset.encode(features)
        fit = fit_layers(dataset, matrix, everything, options, fit.solution, progress)
        layers = choice.hedged(fit.layers, features, dataset, everything)

    results = Results(
        data=name_of(data),
        command="",
        kind=kind,
        features=features.name,
        model=_in_words(kind, features, options),
        classes=classes,
        train=training_metrics,
        test=held_out.metrics if held_out else None,
        held_out=held_out is not None,
        loss_curve=fit.loss_curve,
        skipped=[entry._asdict() for entry in dataset.examples.skipped],
        notices=choice.notices + fit.notices,
    )
    if options.C is not None:
        results["C"] = float(options.C) if math.isfinite(options.C) else None
    if choice.path is not None:
        results["cross_validation"] = PenaltyCurve(
            Cs=choice.path.Cs.tolist(), log_losses=choice.path.losses.tolist()
        )
    if kind == "pictures":
        features, layers = module_for(kind).in_colour(features, layers)
    return Model(kind, features, layers, classes, results, held_out)


def _measure(
    dataset: Dataset, data: Any, scores: np.ndarray, is_training: np.ndarray
) -> tuple[Metrics, Evaluation | None]:
    """The figures of the training rows, and the evaluation of the others."""
    classes, labels, sources = dataset.labels.names, dataset.labels.codes, dataset.examples.sources
    training_metrics = measure(scores[is_training], labels[is_training], classes)
    rows = np.flatnonzero(~is_training)
    if not len(rows):
        return training_metrics, None
    metrics = measure(scores[rows], labels[rows], classes)
    sources = sources and [sources[row] for row in rows]
    return training_metrics, Evaluation(data, labels[rows], scores[rows], metrics, sources)


def _add_test(model: Model, test: Any, options: Options, progress: Progress) -> None:
    # The model knows its target by name now, and a position may differ in this file.
    model.evaluation = evaluate(model, test, replace(options, target=None), progress=progress)
    model.results["test"] = model.evaluation.metrics
    model.results["skipped"] += [entry._asdict() for entry in model.evaluation.skipped]
    model.results["notices"] += model.evaluation.notices


def _add_findings(model: Model, dataset: Dataset, seed: int, progress: Progress) -> None:
    """What the user should know about a table's columns, or about copies of pictures."""
    if model.kind == "tables":
        sample = dataset.sample(np.ones(len(dataset.labels.codes), bool), seed)
        describe = module_for(model.kind).describe
        model.results |= describe(model, sample.values, sample.labels, sample.folds, progress)
    elif model.kind == "pictures":
        from ogive.workflow.copies import misleading_copies

        model.results["copies"] = misleading_copies(dataset, model.evaluation)


def _in_words(kind: str, features: Features, options: Options) -> str:
    model = "logistic regression"
    if options.hidden:
        model = f"a network with hidden layers of {', '.join(map(str, options.hidden))} units"
    if kind == "libsvm":
        return f"{model} on {features.name} features"
    return f"{model} on {module_for(kind).describe_features(features)}"


def _command(data: Any, test: Any, options: Options) -> str:
    """What repeats the run: a command line, or a call where the data was in memory."""
    if not isinstance(data, Path) or not isinstance(test, Path | None):
        arguments = ["data", *(["test=test"] if test is not None else [])]
        arguments += [f"{name}={value!r}" for name, value in options.given().items()]
        return f"ogive.train({', '.join(arguments)})"
    words = ["ogive", "train", str(data), *(["--test", str(test)] if test else [])]
    return " ".join([shlex.join(words), *options.as_arguments()])
