"""scikit-learn's LogisticRegressionCV, on a grid that follows the data."""

import warnings
from collections.abc import Callable
from copy import copy
from functools import partial
from inspect import signature
from numbers import Integral
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from sklearn.base import _fit_context
from sklearn.metrics import get_scorer, get_scorer_names
from sklearn.model_selection import check_cv
from sklearn.utils._param_validation import Interval, StrOptions

from ogive.arrays import to_numpy
from ogive.errors import InputError
from ogive.estimators.linear import UNSET, LinearClassifier
from ogive.estimators.logistic import LogisticRegression
from ogive.estimators.validation import check_weights
from ogive.matrix import is_dask
from ogive.solvers import Solution, solve
from ogive.solvers.folds import Fold, Folds
from ogive.solvers.path import Path, average
from ogive.solvers.single import goal_for

# Mean scores closer than this are equally good.
_TIE = 1e-6
_MOST_SLIDES = 30


class _Column(NamedTuple):
    """Every L1 ratio's and every fold's result at one C."""

    solutions: list[list[Solution]]
    scores: np.ndarray


def _is_changed(grid: Any) -> bool:
    return not (isinstance(grid, Integral) and int(grid) == 10)


def _best_cell(scores: np.ndarray, is_own_grid: bool) -> tuple[int, int]:
    """The best position in scores[C, ratio]. In our own grid, a tie goes inward."""
    scores = np.nan_to_num(scores, nan=-np.inf)
    if is_own_grid and len(scores) > 2:
        scores[[0, -1]] -= _TIE
    best_C, best_ratio = np.unravel_index(scores.argmax(), scores.shape)
    return int(best_C), int(best_ratio)


def _told_of_classes(scorer: Any, classes: np.ndarray) -> Any:
    """scikit-learn's metrics cannot score rows that lack a class, unless they are given all."""
    if not hasattr(scorer, "_score_func"):
        return scorer
    facts = {"labels": classes} | ({"pos_label": classes[1]} if len(classes) == 2 else {})
    accepted = signature(scorer._score_func).parameters
    scorer = copy(scorer)
    scorer._kwargs = {name: facts[name] for name in facts if name in accepted} | scorer._kwargs
    return scorer


class LogisticRegressionCV(LinearClassifier):
    """`LogisticRegression` with its penalty chosen by cross-validation.

    Parameters
    ----------
    Cs : int or list of float, default=10
        The values of C to try, or how many. A number gives a grid that is placed by the data's
        scale, and then slides until the best value is not at its edge.
    alphas : int or list of float, default=10
        The same for the penalty's strength, 1 / C. Set one or the other.
    l1_ratios : list of float, default=(0.0,)
    cv : int, splitter or list of (train, test), default=5 stratified folds
    scoring : str or callable, default="neg_log_loss"
        Used to choose. `sample_weight` is passed on to it.
    refit : bool, default=True
        Fit once more on all rows. Otherwise, average each fold's best model.
    use_legacy_attributes : False
        The attributes always have the shapes below.

    The other parameters are those of `LogisticRegression`.

    Attributes
    ----------
    C_, alpha_, l1_ratio_ : float
    Cs_, alphas_, l1_ratios_ : array
    scores_, n_iter_ : array of shape (n_folds, n_l1_ratios, n_Cs)
    coefs_paths_ : array of shape (n_folds, n_l1_ratios, n_Cs, n_outputs, n_features [+ 1])
        The intercept, if fitted, comes last.

    The other attributes are those of `LogisticRegression`.
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **LinearClassifier._parameter_constraints,
        "penalty": [StrOptions({"l1", "l2", "elasticnet", "deprecated"})],
        "Cs": [Interval(Integral, 1, None, closed="left"), "array-like", UNSET],
        "alphas": [Interval(Integral, 1, None, closed="left"), "array-like"],
        "l1_ratios": ["array-like", None],
        "cv": ["cv_object"],
        "scoring": [StrOptions(set(get_scorer_names())), callable, None, UNSET],
        "refit": ["boolean"],
        "use_legacy_attributes": ["boolean", UNSET],
    }

    def __init__(
        self,
        *,
        Cs: Any = 10,
        alphas: Any = 10,
        l1_ratios: Any = (0.0,),
        fit_intercept: bool = True,
        cv: Any = None,
        dual: bool = False,
        penalty: str = "deprecated",
        scoring: Any = "neg_log_loss",
        solver: str = "auto",
        tol: float = 1e-6,
        max_iter: int | None = None,
        class_weight: Any = None,
        n_jobs: int | None = None,
        verbose: int = 0,
        refit: bool = True,
        intercept_scaling: float = 1.0,
        random_state: Any = None,
        use_legacy_attributes: bool = False,
    ) -> None:
        self.Cs = Cs
        self.alphas = alphas
        self.l1_ratios = l1_ratios
        self.fit_intercept = fit_intercept
        self.cv = cv
        self.dual = dual
        self.penalty = penalty
        self.scoring = scoring
        self.solver = solver
        self.tol = tol
        self.max_iter = max_iter
        self.class_weight = class_weight
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.refit = refit
        self.intercept_scaling = intercept_scaling
        self.random_state = random_state
        self.use_legacy_attributes = use_legacy_attributes

    @_fit_context(prefer_skip_nested_validation=True)
    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Choose the penalty and fit. `groups` goes to the splitter."""
        if is_dask(X):
            raise InputError(
                "LogisticRegressionCV does not run on Dask. Choose C on a sample that fits in "
                "memory, and give it to LogisticRegression."
            )
        if self._setting("use_legacy_attributes"):
            raise InputError("Only the attribute shapes of use_legacy_attributes=False exist here.")
        grid, self.l1_ratios_ = self._grid(), self._ratios()
        matrix, labels, weights = self._read_problem(X, y, sample_weight)
        n_classes = len(self.classes_)
        goal = goal_for(matrix, n_classes, self.tol, self.max_iter)
        with self._naming_columns():
            splits = self._split(labels, None if groups is None else to_numpy(groups))
            folds = Folds(matrix, labels, n_classes, splits, weights, self.fit_intercept, goal)
            score = partial(self._score_fold, folds, check_weights(sample_weight, len(labels)))
            solution = self._choose(self._search(folds, grid, score), isinstance(grid, int))
            if self.refit:
                solution = solve(
                    matrix,
                    labels,
                    n_classes,
                    weights=weights,
                    C=self.C_,
                    l1_ratio=self.l1_ratio_,
                    fit_intercept=self.fit_intercept,
                    start=solution,
                    tol=self.tol,
                    max_iter=self.max_iter,
                )
        self._keep(solution, X, matrix)
        return self

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The score by `scoring`, as in scikit-learn: higher is better."""
        weighting = {} if sample_weight is None else {"sample_weight": to_numpy(sample_weight)}
        scorer = get_scorer(self._setting("scoring") or "neg_log_loss")
        return scorer(self, to_numpy(X) if hasattr(X, "detach") else X, to_numpy(y), **weighting)

    def _grid(self) -> int | np.ndarray:
        """The values of C to try, or how many."""
        Cs, by_alpha = self._setting("Cs"), _is_changed(self.alphas)
        if by_alpha and _is_changed(Cs):
            raise InputError("Set Cs or alphas, not both.")
        name, given = ("alphas", self.alphas) if by_alpha else ("Cs", Cs)
        if isinstance(given, Integral):
            return int(given)
        with np.errstate(divide="ignore"):
            Cs = 1 / np.asarray(given, float) if by_alpha else np.asarray(given, float)
        if Cs.ndim != 1 or not len(Cs) or not (Cs > 0).all():
            raise InputError(f"{name} must be a count or a list of positive numbers, not {given}.")
        return Cs

    def _ratios(self) -> np.ndarray:
        given = (0.0,) if self.l1_ratios is None else self.l1_ratios
        ratios = np.asarray({"l1": (1.0,), "l2": (0.0,)}.get(self.penalty, given), float)
        if ratios.ndim != 1 or not len(ratios) or not ((ratios >= 0) & (ratios <= 1)).all():
            raise InputError(f"l1_ratios must be a list of numbers from 0 to 1, not {given}.")
        return ratios

    def _split(self, labels: np.ndarray, groups: Any) -> list[Fold]:
        counts = np.bincount(labels)
        cv = int(np.clip(counts.max(), 2, 5)) if self.cv is None else self.cv
        splitter = check_cv(cv, labels, classifier=True)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The least populated class")  # Ours names it.
            splits = list(splitter.split(labels[:, None], labels, groups))
        if len(splits) < len(labels) / 2 and (scarce := counts < len(splits)).any():
            warnings.warn(
                f"Classes {self.classes_[scarce].tolist()} have fewer rows than the "
                f"{len(splits)} folds, so some folds are scored without them.",
                stacklevel=4,
            )
        rows = np.arange(len(labels))
        return [(rows[train], rows[test]) for train, test in splits]

    def _score_fold(
        self, folds: Folds, weights: np.ndarray | None, fold: int, solution: Solution
    ) -> float:
        if self._setting("scoring") in (None, "neg_log_loss"):
            scores = folds.held_out_scores(fold, solution)
            return -folds.held_out_losses(fold, scores, weights).sum()
        model = LogisticRegression()
        model.classes_, model.n_features_in_ = self.classes_, self.n_features_in_
        model.coef_, model.intercept_ = solution.coef, solution.intercept
        rows = folds.held_out[fold]
        held_out = folds.matrix.rows(rows)
        weighting = {} if weights is None else {"sample_weight": weights[rows]}
        scorer = get_scorer(self.scoring)
        if len(np.unique(folds.labels[rows])) < len(self.classes_):
            scorer = _told_of_classes(scorer, self.classes_)
        return scorer(
            model,
            held_out if folds.matrix.is_sparse else to_numpy(held_out),
            self.classes_[folds.labels[rows]],
            **weighting,
        )

    def _search(
        self, folds: Folds, grid: int | np.ndarray, score: Callable[[int, Solution], float]
    ) -> list[_Column]:
        """Set `Cs_` and `alphas_`, and fit every fold at each of them."""
        paths = [Path(folds, ratio) for ratio in self.l1_ratios_]
        columns: dict[float, _Column] = {}
        numbers = range(len(folds.objectives))

        def fit_at(Cs: np.ndarray) -> list[_Column]:
            for C in sorted(set(Cs) - set(columns)):
                solutions = [[path.fit(C, fold) for fold in numbers] for path in paths]
                scores = [[score(*pair) for pair in enumerate(row)] for row in solutions]
                columns[C] = _Column(solutions, np.array(scores))
            self.Cs_ = Cs
            self.alphas_ = np.asarray(self.alphas, float) if np.ndim(self.alphas) else 1 / Cs
            return [columns[C] for C in Cs]

        if not isinstance(grid, int):
            return fit_at(grid)
        ends = [folds.useful_range(ratio) for ratio in self.l1_ratios_]
        lowest, highest, count = np.min(ends), np.max(ends), grid
        if count < 3:
            return fit_at(np.geomspace(lowest, highest, count + 2)[1:-1])
        factor, positions = (highest / lowest) ** (1 / (count - 1)), np.arange(count)
        for _ in range(_MOST_SLIDES):
            results = fit_at(lowest * factor**positions)
            means = np.array([column.scores.mean(axis=1) for column in results])
            best = _best_cell(means, is_own_grid=True)[0]
            if 0 < best < count - 1:
                break
            positions = positions + (1 if best else -1)
        return results

    def _choose(self, columns: list[_Column], is_own_grid: bool) -> Solution:
        """Record the results and the best penalty, and average the folds' models there."""
        scores = np.array([column.scores for column in columns])  # [C, ratio, fold]
        solutions = np.array([column.solutions for column in columns], object)
        self.scores_ = scores.T
        self.n_iter_ = np.array([each.n_iter for each in solutions.T.flat]).reshape(scores.T.shape)
        n_terms = self.n_features_in_ + self.fit_intercept
        paths = np.array([each.parameters[:n_terms].T for each in solutions.T.flat])
        self.coefs_paths_ = paths.reshape(*scores.T.shape, *paths.shape[1:])

        folds = range(scores.shape[2])
        judged = [scores.mean(axis=2) if self.refit else scores[:, :, fold] for fold in folds]
        best_Cs, best_ratios = np.transpose([_best_cell(each, is_own_grid) for each in judged])
        chosen = slice(1 if self.refit else None)
        self.C_ = float(self.Cs_[best_Cs][chosen].mean())
        self.alpha_ = float(self.alphas_[best_Cs][chosen].mean())
        self.l1_ratio_ = float(self.l1_ratios_[best_ratios][chosen].mean())
        return average(list(solutions[best_Cs, best_ratios, folds]))
