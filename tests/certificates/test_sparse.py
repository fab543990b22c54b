from itertools import product

import lightgbm
import numpy as np
import pytest
import xgboost
from scipy import sparse
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, StandardScaler

from unswayed import Box, Choices, RobustBaggingClassifier, certify, load_booster, min_distance

RADIUS = 0.13


def xgb(**options):
    return xgboost.XGBClassifier(n_estimators=8, max_depth=3, n_jobs=1, **options)


def lgb(**options):
    small = {"n_estimators": 8, "num_leaves": 6, "min_child_samples": 5, "learning_rate": 0.4}
    return lightgbm.LGBMClassifier(**small, verbose=-1, n_jobs=1, **options)


def rows(stored_zeros=False, n=200):
    """Tenths. An absent entry in the last column means class 1, while a stored zero does not."""
    random = np.random.default_rng(0)
    values, stored = random.integers(-2, 9, (n, 2)) / 10, random.random((n, 2)) < 0.7
    if not stored_zeros:
        stored &= values != 0
    y = (stored[:, 0] & (values[:, 0] > 0.45)) | ~stored[:, 1] | (values[:, 1] > 0.65)
    return sparse.csr_matrix((values[stored], np.nonzero(stored)), values.shape), y.astype(int)


def survives(predict, X, y, absent_moves):
    """By asking the model about sparse rows on a grid finer than its thresholds."""
    entries, kept = X.tocoo(), np.ones(len(y), bool)
    steps = [-RADIUS, -0.1, -0.07, -0.03, 0, 0.03, 0.07, 0.1, RADIUS]
    for step in map(np.array, product(steps, repeat=2)):
        if absent_moves:
            moved = sparse.csr_matrix((X.toarray() + step).round(9))
        else:
            moved = sparse.csr_matrix((entries.data + step[entries.col], entries.coords), X.shape)
        kept &= predict(moved) == y
    return kept


def assert_exact(model, predict, X, y, absent_moves):
    cert = certify(model, X, y, threat=Box(RADIUS))
    assert (cert.prediction == predict(X)).all()
    expected = np.where(survives(predict, X, y, absent_moves), "robust", "broken")
    assert set(expected) == {"robust", "broken"} and (cert.verdict == expected).all()
    assert type(cert.witness) is type(X) and abs(cert.witness - X).max() <= RADIUS + 1e-12
    assert ((predict(cert.witness) != y) == (expected == "broken")).all()
    return cert


@pytest.mark.parametrize(
    "make",
    [
        lambda: RandomForestClassifier(5, max_depth=3, random_state=0),
        lambda: LogisticRegression(),
        lambda: make_pipeline(StandardScaler(with_mean=False), LogisticRegression()),
        lambda: make_pipeline(MaxAbsScaler(), xgb()),
        lambda: xgb(missing=0),
        lambda: lgb(),
        lambda: lgb(zero_as_missing=True),
    ],
)
def test_absent_entries_that_are_zeros(make):
    X, y = rows()
    model = make().fit(X, y)
    assert_exact(model, model.predict, X, y, absent_moves=True)


@pytest.mark.parametrize("form", [sparse.csr_matrix, sparse.csr_array, sparse.csc_array])
def test_to_xgboost_an_absent_entry_is_missing_and_a_stored_zero_a_number(form, tmp_path):
    X, y = rows(stored_zeros=True)
    model = xgb().fit(X, y)
    assert (model.predict(X) != model.predict(X.toarray())).sum() > 20
    model.save_model(tmp_path / "model.json")
    for held_as in model, model.get_booster(), tmp_path / "model.json":
        cert = assert_exact(held_as, model.predict, form(X), y, absent_moves=False)
        assert cert.witness.nnz == X.nnz
    broken = cert.to_frame().query("verdict == 'broken'")
    assert (model.predict(broken[["witness_0", "witness_1"]].to_numpy()) != y[broken.index]).all()


def test_a_marker_of_missing_among_stored_entries():
    X, y = rows()
    X.data[X.data == 0.8] = -999
    model = xgb(missing=-999).fit(X, y)
    for held_as in model, load_booster(model.get_booster(), missing=-999):
        assert (certify(held_as, X, threat=Box(0.1)).prediction == model.predict(X)).all()


def test_lightgbm_keeps_tiny_numbers_in_sparse_rows(tmp_path):
    X, y = np.repeat([[-1.0], [0.0], [1.0]], 9, axis=0), np.repeat([1, 0, 1], 9)
    model, tiny = lgb().fit(X, y), float(np.float32(1e-35))
    model.booster_.save_model(tmp_path / "model.txt")
    for held_as in model, model.booster_, tmp_path / "model.txt":
        assert certify(held_as, np.zeros((1, 1)), threat=Box(tiny)).verdict[0] == "robust"
        cert = certify(held_as, sparse.csr_matrix((1, 1)), threat=Box(tiny))
        assert cert.verdict[0] == "broken" and model.predict(cert.witness)[0] == 1


@pytest.mark.parametrize(
    ("make", "dtype"), [(xgb, int), (xgb, np.float32), (lgb, np.float32), (LogisticRegression, int)]
)
def test_distances(make, dtype):
    X, y = rows(n=60)
    X = (10 * X).rint().astype(dtype)
    model = make().fit(X.astype(float), y)
    found = min_distance(model, X)
    assert (found.prediction == model.predict(X.astype(float))).all() and found.exact.mean() > 0.9
    flips = found.upper < np.inf
    assert flips.any() and ((model.predict(found.witness) != found.prediction) == flips).all()
    assert np.allclose(abs(found.witness - X).toarray().max(axis=1)[flips], found.upper[flips])


def test_a_wide_linear_model_proves_as_much_as_on_dense_rows():
    X = sparse.random(60, 2000, 0.01, "csr", np.float32, random_state=0)
    model = LogisticRegression().fit(X, np.arange(60) % 2)
    assert set(certify(model, X, threat=Box(1e-4)).verdict) == {"robust"}


def test_choices_see_dense_rows_and_the_model_sparse_ones():
    X, y = rows(stored_zeros=True)
    model = xgb().fit(X, y)
    cert = certify(model, X, threat=Choices(lambda row: [np.nan_to_num(row)]))
    assert ((cert.verdict == "broken") == (model.predict(X.toarray()) != model.predict(X))).all()
    assert ((model.predict(cert.witness) != cert.prediction) == (cert.verdict == "broken")).all()


def test_what_cannot_be_read_as_the_model_reads_it_is_refused():
    X, y = rows(stored_zeros=True)
    for model in make_pipeline(MaxAbsScaler(), xgb()), CalibratedClassifierCV(xgb(), cv=2):
        with pytest.raises(ValueError, match="stores some zeros"):
            certify(model.fit(X, y), X, threat=Choices(lambda row: []))
    twice = sparse.csr_matrix(([0.2, 0.3], [0, 0], [0, 2]), (1, 2))
    with pytest.raises(ValueError, match="stores a cell twice"):
        certify(xgb().fit(X, y), twice, threat=Box(0.1))
    with pytest.raises(TypeError, match="only floats"):
        certify(lgb().fit(X, y), X.astype(int), threat=Box(0.1))
    model = HistGradientBoostingClassifier(max_iter=2).fit(X.toarray(), y)
    with pytest.raises(TypeError, match="takes no sparse rows"):
        certify(model, X, threat=Box(0.1))
    with pytest.raises(TypeError, match="X is sparse"):
        RobustBaggingClassifier(threat=Box(0.1)).fit(X, y)


def test_too_many_cells_are_refused_before_they_are_filled_in():
    model = LogisticRegression().fit(*rows())
    with pytest.raises(ValueError, match=r"10,000,000,000 cells.*at most 5,000 of these"):
        certify(model, sparse.coo_array((10**6, 10**4)), threat=Box(0.1))
