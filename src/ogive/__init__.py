"""Logistic regression and the small neural networks that grow from it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ogive.errors import InputError
    from ogive.estimators.logistic import LogisticRegression
    from ogive.estimators.logistic_cv import LogisticRegressionCV
    from ogive.estimators.mlp import MLPClassifier
    from ogive.inference import Summary
    from ogive.network import Layer, cost_and_gradient, forward
    from ogive.workflow.export import to_onnx
    from ogive.workflow.model import Model, load
    from ogive.workflow.summaries import summarize
    from ogive.workflow.training import train

__version__ = "0.2.0"

__all__ = [
    "InputError",
    "Layer",
    "LogisticRegression",
    "LogisticRegressionCV",
    "MLPClassifier",
    "Model",
    "Summary",
    "cost_and_gradient",
    "forward",
    "load",
    "summarize",
    "to_onnx",
    "train",
]

# Names load on first use, so that `ogive --help` and `ogive predict` never wait for scikit-learn.
_MODULE_OF = {
    "InputError": "errors",
    "Layer": "network",
    "LogisticRegression": "estimators.logistic",
    "LogisticRegressionCV": "estimators.logistic_cv",
    "MLPClassifier": "estimators.mlp",
    "Model": "workflow.model",
    "Summary": "inference",
    "cost_and_gradient": "network",
    "forward": "network",
    "load": "workflow.model",
    "summarize": "workflow.summaries",
    "to_onnx": "workflow.export",
    "train": "workflow.training",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'ogive' has no attribute {name!r}")
    return getattr(import_module(f"ogive.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__
