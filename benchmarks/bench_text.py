"""Proven accuracy on product reviews under the word substitutions of the example."""

import runpy
from functools import partial
from pathlib import Path

import numpy as np
from common import print_header, print_row, timed
from sklearn.model_selection import StratifiedKFold

from unswayed import Choices, certify

EXAMPLE = Path(__file__).parent.parent / "examples" / "word_substitutions.py"


def run(bench):
    example = runpy.run_path(str(EXAMPLE))
    threat = Choices(example["substitutions"])
    frame, y = bench.raw("product-reviews")
    texts = frame["text"]
    folds = list(StratifiedKFold(5, shuffle=True, random_state=0).split(texts, y))
    title = "Up to two synonyms in product reviews: means over 5 folds"
    print_header(title, "model", "accuracy", "proven accuracy", "fit s", "certify s")
    for name, model in example["models"](threat, n_estimators=100).items():
        figures = []
        for train, test in folds:
            _, fitting = timed(partial(model.fit, texts.iloc[train], y[train]))
            result, proving = timed(
                partial(certify, model, texts.iloc[test], y[test], threat=threat)
            )
            accuracy = np.mean(result.prediction == y[test])
            figures.append([accuracy, result.proven_accuracy(), fitting, proving])
        print_row(name, *np.mean(figures, axis=0).tolist())
