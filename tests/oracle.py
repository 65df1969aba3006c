"""The optimum by other means: textbook float64 methods that share no code with Ogive."""

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax


class Oracle:
    """The documented objective, divided by C, on columns that it centres and scales for itself."""

    def __init__(self, X, y, C=1.0, l1_ratio=0.0, fit_intercept=True, weights=None):
        self.X = np.asarray(X.toarray() if sparse.issparse(X) else X, np.float64)
        self.y = np.unique(y, return_inverse=True)[1]
        self.n_classes = self.y.max() + 1
        self.n_outputs = self.n_classes if self.n_classes > 2 else 1
        self.weights = np.ones(len(y)) if weights is None else np.asarray(weights, float)
        self.l1, self.l2, self.fit_intercept = l1_ratio / C, (1 - l1_ratio) / C, fit_intercept
        self.centre = np.median(self.X, axis=0) * fit_intercept
        centred = self.X - self.centre
        self.scale = np.sqrt((centred**2).mean(axis=0) + self.l2 / len(y))
        self.scale[self.scale == 0] = 1
        self.Z = np.column_stack([centred / self.scale, np.full(len(y), float(fit_intercept))])
        self.ridge = np.append(self.l2 / self.scale**2, 0)[:, None]
        self.lasso = np.append(self.l1 / self.scale, 0)[:, None]

    def inward(self, coef, intercept):
        coef = np.asarray(coef, float).T
        return np.vstack([coef * self.scale[:, None], intercept + self.centre @ coef])

    def outward(self, theta):
        coef = theta[:-1] / self.scale[:, None]
        return coef.T, theta[-1] - self.centre @ coef

    def _scores(self, theta):
        scores = self.Z @ theta
        return np.hstack([0 * scores, scores]) if self.n_outputs == 1 else scores

    def smooth(self, theta):
        scores, rows = self._scores(theta), np.arange(len(self.y))
        value = self.weights @ logsumexp(scores - scores[rows, self.y, None], axis=1)
        residual = softmax(scores, axis=1)
        residual[rows, self.y] = 0
        residual[rows, self.y] = -residual.sum(axis=1)
        gradient = self.Z.T @ (residual[:, -self.n_outputs :] * self.weights[:, None])
        return value + (self.ridge * theta**2).sum() / 2, gradient + self.ridge * theta

    def value(self, theta):
        return self.smooth(theta)[0] + (self.lasso * abs(theta)).sum()

    def hessian(self, theta):
        chances = softmax(self._scores(theta), axis=1)
        p = chances[:, -self.n_outputs :]
        size, outputs = len(theta), range(self.n_outputs)
        hessian = np.empty((size, self.n_outputs, size, self.n_outputs))
        for k in outputs:
            for m in outputs[: k + 1]:
                # 1 - p is the sum of the other classes, which rounding cannot take to zero.
                rest = np.delete(chances, k - self.n_outputs, axis=1).sum(axis=1)
                curvature = self.weights * p[:, k] * (rest if k == m else -p[:, m])
                hessian[:, k, :, m] = hessian[:, m, :, k] = (self.Z.T * curvature) @ self.Z
        return hessian.reshape(theta.size, -1) + np.diag((self.ridge + 0 * theta).ravel())

    def _newton(self, theta, steps=150):
        """Newton's method within the orthant of `theta`, halving any step that does not descend."""
        for _ in range(steps):
            gradient = self.smooth(theta)[1]
            signs = np.where(theta != 0, np.sign(theta), -np.sign(gradient))
            free = ((theta != 0) | (abs(gradient) > self.lasso) | (self.lasso == 0)).ravel()
            hessian = self.hessian(theta)[np.ix_(free, free)]
            scale = np.maximum(hessian.diagonal(), 1e-250) ** -0.5
            scaled = hessian * scale * scale[:, None] + 1e-12 * np.eye(len(scale))
            step = np.zeros(theta.shape)
            pushes = (gradient + self.lasso * signs).ravel()[free]
            step.flat[free] = -scale * np.linalg.solve(scaled, scale * pushes)
            value = self.value(theta)
            for length in 0.5 ** np.arange(50):
                trial = theta + length * step
                trial[(self.lasso > 0) & (trial * signs < 0)] = 0
                if self.value(trial) < value:
                    break
            else:
                break
            theta = trial
            if value - self.value(theta) < 1e-15 * value:
                break
        return theta

    def _bounded_lbfgs(self, theta, steps=300):
        """L-BFGS-B on the positive and negative parts, which makes the L1 penalty linear."""

        def split_objective(parts):
            plus, minus = parts.reshape(2, *theta.shape)
            value, gradient = self.smooth(plus - minus)
            slopes = np.stack([gradient + self.lasso, self.lasso - gradient])
            return value + (self.lasso * (plus + minus)).sum(), slopes.ravel()

        start = np.stack([theta.clip(0), (-theta).clip(0)]).ravel()
        options = {"maxiter": steps, "ftol": 1e-15, "gtol": 0}
        bounds = [(0, None)] * len(start)
        best = minimize(split_objective, start, jac=True, bounds=bounds, options=options).x
        return np.subtract(*best.reshape(2, *theta.shape))

    def improve(self, theta):
        with np.errstate(all="ignore"):
            if self.l1 or theta.size > 1500:
                theta = self._bounded_lbfgs(theta)
            return self._newton(theta) if theta.size <= 1500 else theta

    def optimum(self):
        """The best coef and intercept, found from zero."""
        return self.outward(self.improve(np.zeros((self.Z.shape[1], self.n_outputs))))

    def gap(self, model):
        """The share of the objective that can still be gained from a model's answer."""
        theta = self.inward(model.coef_, model.intercept_)
        return 1 - self.value(self.improve(theta)) / self.value(theta)
