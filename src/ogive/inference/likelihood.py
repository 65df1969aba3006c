"""The log-likelihood, with its gradient and information.

Class 0 is the reference, and its scores are zero. The parameters are one flat array: for each
other class in turn, its intercept and then its coefficients. Where outliers bind some classes
together, sets of classes take the classes' place.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, combinations_with_replacement

import numpy as np
from scipy import sparse

from ogive import loss
from ogive.inference.climbing import TOLERANCE, Point, maximise
from ogive.inference.design import Design
from ogive.solvers.hessian import assemble, tree_moves


@dataclass(frozen=True)
class Likelihood:
    """`offset` is (n, n_classes - 1) for two classes, and (n, n_classes) for more."""

    design: Design
    labels: np.ndarray
    n_classes: int
    weights: np.ndarray
    offset: np.ndarray | None = None
    tree: np.ndarray | None = None
    """(n_classes, n_classes - 1): the classes that each line of parameters moves, if not one."""

    @cached_property
    def _sets(self) -> np.ndarray:
        return np.eye(self.n_classes, dtype=np.int8)[:, 1:] if self.tree is None else self.tree

    @property
    def n_parameters(self) -> int:
        return len(self.design.kept) * (self.n_classes - 1)

    @property
    def contrasts(self) -> np.ndarray:
        """From parameters to the user's terms, class after class. A redundant term's is zero."""
        basis = self.design.basis
        return basis if self.n_classes == 2 else np.kron(self._sets[1:], basis)

    def moves(self, parameters: np.ndarray) -> np.ndarray:
        """What `parameters` add to each row's scores."""
        scores = self.design.times(parameters.reshape(self.n_classes - 1, -1).T)
        return scores if self.n_classes == 2 else scores @ self._sets.T

    def scores(self, parameters: np.ndarray) -> np.ndarray:
        moves = self.moves(parameters)
        return moves if self.offset is None else moves + self.offset

    def among(self, rows: np.ndarray) -> Likelihood:
        design = replace(self.design, values=self.design.values[rows])
        offset = None if self.offset is None else self.offset[rows]
        return Likelihood(design, self.labels[rows], self.n_classes, self.weights[rows], offset)

    def at(self, parameters: np.ndarray) -> Point:
        return self.with_scores(parameters, self.scores(parameters))

    def with_scores(self, parameters: np.ndarray, scores: np.ndarray) -> Point:
        if self.n_classes == 2:
            losses, residual = loss.sigmoid_loss(scores, self.labels[:, None])
            # p (1 - p). Unlike 1 - |residual|, e^-loss keeps its digits where the fit is very bad.
            curvature = self.weights * (np.abs(residual) * np.exp(-losses))[:, 0]
            information = self.design.gram(curvature)
        else:
            curvature = None
            losses, chances = loss.softmax_loss(scores, self.labels)[0], loss.softmax(scores)
            # p - 1 would round away the chance of the classes outside a row's own set.
            inside, outside = chances @ self._sets, chances @ (1 - self._sets)
            residual = np.where(self._sets[self.labels], -outside, inside)
            information = assemble(self._pair_grams(chances), self._sets)
            information = information.reshape(self.n_parameters, -1)
        gradient = -self.design.sums(residual.T * self.weights).ravel()
        value = -float(self.weights @ losses.ravel())
        return Point(parameters, value, gradient, information, residual, curvature)

    def _pair_grams(self, chances: np.ndarray) -> np.ndarray:
        pairs = combinations(chances.T, 2)
        return np.stack([self.design.gram(self.weights * one * other) for one, other in pairs])

    def along_a_tree(self, parameters: np.ndarray) -> tuple[Likelihood, np.ndarray]:
        """The same likelihood and point, in parameters whose information keeps its digits."""
        tree = tree_moves(self._pair_grams(loss.softmax(self.scores(parameters))), self.n_classes)
        by_class = self._sets[1:] @ parameters.reshape(self.n_classes - 1, -1)
        return replace(self, tree=tree), np.linalg.solve(tree[1:], by_class).ravel()

    def climb(self, start: Point, free: np.ndarray | None = None) -> Point:
        """To the maximum, along the columns of `free`.

        Outliers on their way to certainty flatten the likelihood, and hide what lies beyond. So
        the last step must also move no score by much.
        """

        def is_slight(parameters: np.ndarray, step: np.ndarray) -> bool:
            excess = np.abs(self.moves(step)) - 0.01
            if excess.max() < 0:
                return True
            return bool((excess < 1e-4 * np.abs(self.scores(parameters))).all())

        tolerance = max(TOLERANCE, -1e-17 * start.value)  # A gain that the sum could not hold.
        return maximise(self.at, start, free, tolerance, is_slight=is_slight)

    def score_variance(self, residual: np.ndarray, clusters: np.ndarray | None) -> np.ndarray:
        """The middle of the sandwich: the gradient's variance, as the data themselves show it."""
        if clusters is None:
            count, size = self.n_classes - 1, len(self.design.kept)
            blocks = np.empty((count, size, count, size))
            for a, b in combinations_with_replacement(range(count), 2):
                products = self.weights * residual[:, a] * residual[:, b]
                blocks[a, :, b] = blocks[b, :, a] = self.design.gram(products)
            return blocks.reshape(count * size, -1)
        places = clusters, np.arange(len(clusters))
        totals = np.hstack(
            [self.design.sums(sparse.csr_array((r * self.weights, places))) for r in residual.T]
        )
        return totals.T @ totals * len(totals) / (len(totals) - 1)
