PYTHON ?= python$(shell cat .python-version)

.PHONY: demo test lint benchmarks

demo: .venv-demo/ready
	.venv-demo/bin/ogive demo
	@echo "To have the ogive command in this shell: . .venv-demo/bin/activate"

test: .venv/ready
	.venv/bin/pytest -q -n 2 --dist loadfile

lint: .venv/ready
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

benchmarks: .venv-peers/ready
	.venv-peers/bin/python -m benchmarks $(ONLY)

.venv-demo/ready: pyproject.toml .python-version
	$(PYTHON) -m venv .venv-demo
	.venv-demo/bin/pip install -q -e .
	touch $@

.venv/ready: pyproject.toml .python-version
	$(PYTHON) -m venv .venv
	.venv/bin/pip install -q -e ".[pretrained,dask,onnx]" --group dev
	touch $@

# A race goes on without a peer that has no wheel for this Python.
# adelie asks for NumPy 1, but runs on NumPy 2.
.venv-peers/ready: pyproject.toml .python-version
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install -q -e ".[pretrained,dask]" --group peers
	-.venv-peers/bin/pip install -q --only-binary snapml snapml
	-.venv-peers/bin/pip install -q --only-binary adelie --no-deps adelie
	touch $@
