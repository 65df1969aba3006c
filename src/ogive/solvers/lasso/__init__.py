"""The solvers for an L1 or elastic-net penalty. Start at `proximal.py`."""
