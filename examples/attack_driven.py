"""Learn from an attack function alone, with a perceptron and with a neural network.

python examples/attack_driven.py

The learners never see the threat. Afterwards, the perceptron can be verified against it. The
network cannot, and surviving the attack is no proof: its rows stay "unknown".
"""

from itertools import product

import numpy as np
from sklearn.datasets import make_blobs, make_moons
from sklearn.linear_model import Perceptron
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier

from unswayed import Box, certify
from unswayed.oracles import AttackDrivenClassifier

RADIUS = 0.1
OFFSETS = RADIUS * np.array(list(product([-1, 0, 1], repeat=2)))


def corner_attack(model, x, label):
    """The first corner or edge of the box that fools the model: perfect for linear models only."""
    candidates = x + OFFSETS
    fooled = model.predict(candidates) != label
    return candidates[fooled.argmax()] if fooled.any() else None


def show(name, estimator, X, y):
    X, X_test, y, y_test = train_test_split(X, y, test_size=0.5, random_state=0)
    model = AttackDrivenClassifier(estimator, corner_attack, random_state=0).fit(X, y)
    survived = [corner_attack(model, *row) is None for row in zip(X_test, y_test, strict=True)]
    print(
        f"{name}: {model.n_queries_} queries in {model.n_passes_} passes, "
        f"converged: {model.converged_}; {np.mean(survived):.0%} of test rows survive the attack"
    )
    print(" ", certify(model, X_test, y_test, threat=Box(RADIUS)))


def main():
    blobs = make_blobs(200, centers=[(0, 0), (1, 1)], cluster_std=0.2, random_state=0)
    show("perceptron", Perceptron(), *blobs)
    network = MLPClassifier((32, 32), learning_rate_init=0.01)
    show("network", network, *make_moons(200, noise=0.05, random_state=0))


if __name__ == "__main__":
    main()
