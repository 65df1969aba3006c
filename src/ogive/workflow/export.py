"""Models and fitted estimators as ONNX graphs, which other runtimes and languages can run."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from ogive import __version__
from ogive.arrays import to_numpy
from ogive.errors import InputError, import_extra
from ogive.features.pixels import PixelFeatures
from ogive.matrix.products import as_dense
from ogive.network import Layer
from ogive.workflow.atomic import replacing
from ogive.workflow.model import Model

# The oldest versions that have Gelu.
_OPSET = 20
_IR_VERSION = 9
_MOST_BYTES = 2**31 - 2**20  # One ONNX file is one protocol buffer.


def to_onnx(model: Any, path: str | Path | None = None, *, dtype: Any = np.float32) -> Any:
    """The `onnx.ModelProto` that gives `predict_proba` as its output, `probabilities`.

    Args:
        model: A pixel `Model`, whose input is `pictures`, bytes of shape (n, size, size, 3); or
            one of Ogive's fitted estimators, whose input is `X`, of shape (n, columns).
        path: Where to save it too.
        dtype: Of `X` and `probabilities`: float32 or float64. The sums are float64 either way,
            since float32 ones over thousands of pixels, or raw columns, move the fifth digit.
    """
    if np.dtype(dtype) not in (np.float32, np.float64):
        raise InputError(f"dtype must be float32 or float64, not {np.dtype(dtype)}.")
    graph = _Graph(np.dtype(dtype))
    if isinstance(model, Model):
        size = _picture_size(model)
        pictures = graph.add_input("pictures", np.dtype(np.uint8), [size, size, 3])
        inputs = graph.add("Mul", graph.add("Flatten", pictures), model.features.scale)
        layers, classes = model.layers, model.classes
    else:
        layers, classes = _layers_of(model), [str(name) for name in model.classes_.tolist()]
        inputs = graph.add_input("X", graph.dtype, [len(layers[0].weights)])
    if sum(8 * layer.weights.size for layer in layers) > _MOST_BYTES:
        raise InputError("This model cannot be exported: an ONNX file holds at most 2 GB.")
    exported = graph.finish(_add_layers(graph, inputs, layers, len(classes)), classes)
    if path is not None:
        with replacing(path) as temporary:
            temporary.write_bytes(exported.SerializeToString())
    return exported


def _picture_size(model: Model) -> int:
    if isinstance(model.features, PixelFeatures):
        return model.features.size
    if model.kind == "pictures":
        raise InputError(
            "This model cannot be exported whole: its features come from a pretrained backbone, "
            "which the ONNX file would lack. A model trained with --features pixels can be."
        )
    raise InputError(
        "This model cannot be exported whole: the ONNX file would lack the reading and encoding "
        "of its columns. Only pixel models and estimators fitted to numbers can be exported."
    )


def _layers_of(estimator: Any) -> list[Layer]:
    from ogive.estimators.linear import LinearClassifier
    from ogive.estimators.mlp import MLPClassifier

    name = type(estimator).__name__
    if not isinstance(estimator, LinearClassifier | MLPClassifier):
        raise InputError(f"A {name} cannot be exported whole: only Ogive's own classifiers can.")
    if not hasattr(estimator, "classes_"):
        raise InputError(f"This {name} is not fitted yet, so there is nothing to export.")
    if isinstance(estimator, MLPClassifier):
        return estimator.layers_
    coef = estimator.coef_
    weights = as_dense(coef).T
    activation = "sigmoid" if weights.shape[1] == 1 else "softmax"
    return [Layer(weights, to_numpy(estimator.intercept_), activation)]


def _add_layers(graph: _Graph, inputs: str, layers: list[Layer], n_classes: int) -> str:
    for layer in layers:
        scores = graph.add("Add", graph.add("MatMul", inputs, layer.weights), layer.bias)
        if layer is layers[-1] and len(layer.bias) == 1 and n_classes == 2:
            scores = graph.add("Concat", graph.add("Neg", scores), scores, axis=1)
        attributes = {"approximate": "tanh"} if layer.activation == "gelu" else {}
        inputs = graph.add(layer.activation.capitalize(), scores, **attributes)
    return inputs


class _Graph:
    """Collects operations on float64 values, each of which is known by a name."""

    def __init__(self, dtype: np.dtype) -> None:
        self.dtype = dtype
        self._onnx = import_extra("onnx", "onnx")
        self._graph = self._onnx.GraphProto(name="ogive")

    def add_input(self, name: str, dtype: np.dtype, shape: list[int]) -> str:
        self._graph.input.append(self._describe(name, dtype, shape))
        return self.add("Cast", name, to=self._onnx.TensorProto.DOUBLE)

    def add(self, operation: str, *operands: str | float | np.ndarray, **attributes: Any) -> str:
        """Operands are names or constants. Returns the name of the result."""
        names = [each if isinstance(each, str) else self._constant(each) for each in operands]
        result = f"{operation.lower()}_{len(self._graph.node)}"
        self._graph.node.append(
            self._onnx.helper.make_node(operation, names, [result], **attributes)
        )
        return result

    def finish(self, probabilities: str, classes: list[str]) -> Any:
        helper = self._onnx.helper
        self.add("Cast", probabilities, to=helper.np_dtype_to_tensor_dtype(self.dtype))
        self._graph.node[-1].output[0] = "probabilities"
        self._graph.output.append(self._describe("probabilities", self.dtype, [len(classes)]))
        exported = helper.make_model(
            self._graph,
            ir_version=_IR_VERSION,
            opset_imports=[helper.make_opsetid("", _OPSET)],
            producer_name="ogive",
            producer_version=__version__,
        )
        helper.set_model_props(exported, {"classes": json.dumps(classes)})
        return exported

    def _constant(self, value: float | np.ndarray) -> str:
        name = f"constant_{len(self._graph.initializer)}"
        tensor = self._onnx.numpy_helper.from_array(np.asarray(value, np.float64), name)
        self._graph.initializer.append(tensor)
        return name

    def _describe(self, name: str, dtype: np.dtype, shape: list[int]) -> Any:
        helper = self._onnx.helper
        element = helper.np_dtype_to_tensor_dtype(dtype)
        return helper.make_tensor_value_info(name, element, ["n", *shape])
