"""Add a model file, and what it answers, for each case that has none yet.

Existing fixtures stand for files that users have saved, so they are never rewritten.
"""

import json

from model_cases import CASES, FIXTURES, answers, fitted

import unswayed

if __name__ == "__main__":
    FIXTURES.mkdir(exist_ok=True)
    for case in CASES:
        path = FIXTURES / f"{case}.unswayed"
        if not path.exists():
            unswayed.save(fitted(case), path)
            path.with_suffix(".json").write_text(json.dumps(answers(fitted(case), case)) + "\n")
            print(f"wrote {path.name}: {path.stat().st_size:,} bytes")
