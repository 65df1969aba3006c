"""Convex solvers: the optimum of the logistic objective, with nothing to choose."""

from ogive.solvers.penalty_choice import PenaltyChoice, choose_penalty, try_penalty
from ogive.solvers.single import solve
from ogive.solvers.stopping import Solution

__all__ = ["PenaltyChoice", "Solution", "choose_penalty", "solve", "try_penalty"]
