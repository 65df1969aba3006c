"""scikit-learn's interface to the solvers and the network."""
