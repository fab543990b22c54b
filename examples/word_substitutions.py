"""Defend a text classifier against word substitutions, and prove it review by review.

python examples/word_substitutions.py [REVIEWS.csv]

The file needs the columns `text` and `label`. Without one, short reviews are generated.
"""

import re
import sys
from itertools import combinations, product

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from unswayed import Choices, RobustBaggingClassifier, certify
from unswayed.oracles import AugmentedClassifier

# Any word may be replaced by another of its group.
GROUPS = [
    "great terrific splendid marvellous",
    "good decent fine solid",
    "excellent superb outstanding",
    "nice pleasant lovely",
    "love adore cherish",
    "best finest greatest",
    "happy pleased glad",
    "bad lousy inferior",
    "poor shoddy substandard",
    "terrible awful dreadful horrible",
    "worst poorest lousiest",
    "disappointed dissatisfied displeased",
    "waste squandering misuse",
    "very really truly",
    "phone handset mobile",
    "product item article",
    "works functions operates",
    "bought purchased acquired",
]
SYNONYMS = {word: group.split() for group in GROUPS for word in group.split()}
MOST_CHANGES = 2


def substitutions(text):
    """Every way to replace up to two of the text's words."""
    parts = re.split(r"(\W+)", text.lower())
    places = [place for place, part in enumerate(parts) if part in SYNONYMS]
    for count in range(1, MOST_CHANGES + 1):
        for chosen in combinations(places, count):
            others = [[w for w in SYNONYMS[parts[place]] if w != parts[place]] for place in chosen]
            for words in product(*others):
                changes = dict(zip(chosen, words, strict=True))
                yield "".join(changes.get(place, part) for place, part in enumerate(parts))


def generated_reviews(count=200):
    rng = np.random.default_rng(0)
    opinions = {1: ["great", "good", "excellent", "nice"], 0: ["bad", "poor", "terrible"]}
    frames = ["This {1} is {0}.", "A very {0} {1}.", "I bought the {1} last week. It is {0}."]
    labels = rng.integers(2, size=count)
    texts = [
        rng.choice(frames).format(rng.choice(opinions[label]), rng.choice(["phone", "case"]))
        for label in labels
    ]
    return pd.DataFrame({"text": texts, "label": labels})


def models(threat, n_estimators):
    plain = make_pipeline(TfidfVectorizer(), LinearSVC(random_state=0))
    augmented = AugmentedClassifier(plain, threat=threat)
    bagged = RobustBaggingClassifier(augmented, n_estimators=n_estimators, random_state=0)
    return {"ordinary": plain, "augmented": augmented, "bagged": bagged}


def main(path=None):
    reviews = generated_reviews() if path is None else pd.read_csv(path, keep_default_na=False)
    train, test = train_test_split(reviews, test_size=0.25, random_state=0)
    threat = Choices(substitutions)
    for name, model in models(threat, n_estimators=15).items():
        model.fit(train["text"], train["label"])
        result = certify(model, test["text"], test["label"], threat=threat)
        accuracy = np.mean(result.prediction == test["label"])
        print(f"{name}: accuracy {accuracy:.3f}, proven {result.proven_accuracy():.3f}")
        for row in np.flatnonzero(result.changed.any(axis=1))[:1]:
            print(f"  {test['text'].iloc[row]!r} -> {result.witness.iloc[row]!r}")


if __name__ == "__main__":
    main(*sys.argv[1:])
