"""A table's trials: straight lines, then curves, then products of columns."""

from dataclasses import replace

import numpy as np

from ogive.features.tables.numbers import find_limits
from ogive.progress import Progress
from ogive.solvers import solve
from ogive.workflow import table_hedging
from ogive.workflow.dataset import Sample
from ogive.workflow.options import Options
from ogive.workflow.table_bends import columns_to_bend
from ogive.workflow.table_features import TableFeatures
from ogive.workflow.table_tuning import Tuning, add_products, emphasise
from ogive.workflow.trials import GAIN_BY_LUCK, Choice, Trial, cross_validate

# A small table can look separable for want of its few hard cases, and overconfidence costs far
# more than caution. So each tenfold of C above 1 has to gain this much summed log loss.
_TOLL_PER_DECADE = 6.0
# With more rows than this, cross-validation is seldom far wrong.
_MOST_ROWS_HEDGED = 5000


def choose(sample: Sample, options: Options, is_open: bool, progress: Progress) -> Choice:
    """`options` name the first features to try, and the only ones unless the choice `is_open`."""

    def attempt(options: Options, features: TableFeatures) -> Trial:
        return _cautious(cross_validate(options, features, sample, progress), sample)

    trials = [attempt(options, Tuning().fit_features(sample.values, options))]
    bent = columns_to_bend(trials[0], sample) if is_open else None
    if bent:
        curved = replace(options, features="curved")
        features = Tuning(bent=bent).fit_features(sample.values, curved)
        trials += [attempt(curved, features)] if features.encoding.bent else []
    if is_open and options.C is None and (crossed := add_products(trials[-1], sample)):
        trials.append(attempt(trials[-1].options, crossed))
    is_small = len(sample.labels) <= _MOST_ROWS_HEDGED
    # More features make a large table slower to fit, which a lead within luck is not worth.
    margins = np.arange(len(trials)) * (0 if is_small else GAIN_BY_LUCK / len(sample.held_out))
    best = trials[np.argmin([trial.loss for trial in trials] + margins)]
    if options.C is not None:
        return Choice(best.options, tuning=Tuning(bent=bent))

    emphasis, start = emphasise(best)
    is_hedged = is_open and not options.l1_ratio and is_small
    plain_share = _plain_share(trials[0], best, sample, progress) if is_hedged else 0.0
    tuning = Tuning(best.features.encoding.products, emphasis, bent=bent, plain_share=plain_share)
    return replace(best.as_choice(sample), start=start, tuning=tuning)


def with_limits(choice: Choice, sample: Sample) -> Choice:
    """A placeholder such as 999999999 that the sample lacks would flatten a straight line."""
    limits = find_limits(sample.values.frame)
    return replace(choice, tuning=replace(choice.tuning or Tuning(), limits=limits))


def _cautious(trial: Trial, sample: Sample) -> Trial:
    """The trial at the C that is best once the toll is paid."""
    if (path := trial.path) is None:
        return trial
    losses = path.losses + _TOLL_PER_DECADE * np.log10(path.Cs).clip(0) / len(sample.held_out)
    C, solution = float(path.Cs[losses.argmin()]), trial.solution
    if C != trial.C:
        problem = trial.matrix, sample.labels, sample.n_classes
        solution = solve(*problem, C=C, l1_ratio=trial.options.l1_ratio)
    return replace(trial, C=C, loss=float(losses.min()), solution=solution)


def _plain_share(linear: Trial, best: Trial, sample: Sample, progress: Progress) -> float:
    """How much linear features at C = 1 count beside the best trial, by their held-out loss."""

    def share_at(loss: float) -> float:
        return table_hedging.plain_share((loss - best.loss) * len(sample.held_out))

    if (path := linear.path) and 1 in path.Cs:
        return share_at(path.losses[path.Cs == 1][0])
    # A path that ends below 1 has turned upward, and wide data is slow to fit at 1.
    if path and path.Cs[-1] < 1 and not share_at(path.losses[-1]):
        return 0.0
    plain = replace(linear.options, C=1.0)
    return share_at(cross_validate(plain, linear.features, sample, progress).loss)
