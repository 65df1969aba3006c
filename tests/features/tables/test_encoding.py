import json
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

from ogive.errors import InputError
from ogive.features.tables import TableEncoding, encoding, fit_encoding
from ogive.features.tables.text import Text

ALL = {"income", "age", "joined"}


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    words = ["good", "bad", "slow", "cheap", "late", "kind", "rude", "fast"]
    return pl.DataFrame(
        {
            "income": pl.Series(rng.lognormal(size=300)).scatter([3, 7], None),
            "age": rng.normal(40, 9, 300),
            "plan": pl.Series(rng.choice(["a", "b", "c"], 300)).scatter([5], "d"),
            "member": rng.random(300) < 0.3,
            "joined": [datetime(2020, 1, 1) + timedelta(days=7 * i + i % 3) for i in range(300)],
            "review": [" ".join(rng.choice(words, 6)) for _ in range(300)],
        }
    )


def encoded(frame, **options):
    return fit_encoding(frame, **options).transform(frame)


def test_a_missing_number_is_filled_and_flagged():
    matrix = encoded(pl.DataFrame({"x": [1.0, None, 3.0]}))
    assert matrix.tolist() == [[-1, 0], [0, 1], [1, 0]]


@pytest.mark.parametrize("options", [{}, {"curved": ALL}, {"degree": 3}])
@pytest.mark.parametrize("unit", [1e-3, 1e200])
def test_a_change_of_unit_changes_nothing(frame, options, unit):
    rescaled = frame.with_columns((pl.col("income", "age") + 32) * unit)
    np.testing.assert_allclose(encoded(rescaled, **options), encoded(frame, **options), atol=1e-5)


def test_curves_can_take_any_shape_between_their_knots(frame):
    fitted = fit_encoding(frame[["age"]], curved=ALL)
    knots = fitted.encoders[0].knots
    shape = np.interp(frame["age"], knots, np.random.default_rng(0).normal(size=len(knots)))
    matrix = np.c_[fitted.transform(frame), np.ones(len(frame))]
    np.testing.assert_allclose(matrix @ np.linalg.lstsq(matrix, shape, 1e-6)[0], shape, atol=1e-4)


def test_rare_and_unseen_categories_share_a_column(frame):
    later = pl.DataFrame({"plan": [" B", "d", "new", None]})
    assert fit_encoding(frame[["plan"]]).transform(later).argmax(axis=1).tolist() == [1, 3, 3, 3]


def test_text_agrees_with_scikit_learn(frame):
    fitted = fit_encoding(frame[["review"]])
    terms = fitted.encoders[0].terms
    oracle = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, min_df=2).fit(frame["review"])
    assert sorted(terms) == sorted(oracle.vocabulary_)
    expected = oracle.transform(frame["review"])[:, [oracle.vocabulary_[term] for term in terms]]
    np.testing.assert_allclose(fitted.transform(frame), 2 * expected.toarray(), atol=1e-6)


def test_words_are_found_whatever_parts_them():
    texts = ["Call\t07700900123,  NOW", None, "call 07700900456\nnow 東京", "", "東京 £5"]
    column = pl.Series("t", texts)
    text = Text.fit(column)
    assert sorted(text.terms) == ["<11 digits>", "call", "now", "京", "東", "東 京"]
    rows, terms, _ = next(
        text.encode(pl.DataFrame({"t": ["unseen", "now ０１２３４５６７８９０"]}))
    )
    assert rows.tolist() == [1, 1]
    assert {text.terms[term] for term in terms} == {"now", "<11 digits>"}


def test_polynomial_terms_agree_with_scikit_learn():
    X = np.random.default_rng(0).normal(5, 2, (100, 3))
    terms = PolynomialFeatures(3, include_bias=False).fit_transform(
        StandardScaler().fit_transform(X)
    )
    expected = StandardScaler().fit_transform(terms)
    np.testing.assert_allclose(encoded(pl.DataFrame(X), degree=3), expected, atol=1e-5)


def test_a_huge_expansion_is_refused():
    with pytest.raises(InputError, match="--hidden"):
        fit_encoding(pl.DataFrame(np.random.default_rng(0).normal(size=(60, 50))), degree=8)


def test_ids_and_constants_are_dropped(frame):
    rng = np.random.default_rng(0)
    useless = frame.with_columns(
        row=np.arange(300.0),
        customerID=rng.permutation(10**6)[:300].astype(float),
        email=pl.format("user{}@example.org", pl.int_range(300)),
        salary=rng.permutation(10**6)[:300].astype(float),
        year=2024.0,
        notes=pl.lit(None, pl.Float64),
    )
    ids = dict.fromkeys(["row", "customerID", "email"], "an id")
    assert fit_encoding(useless).dropped == ids | {"year": "constant", "notes": "empty"}


def test_the_sparse_matrix_equals_the_dense_one(frame, monkeypatch):
    dense = encoded(frame, curved=ALL)
    monkeypatch.setattr(encoding, "_SMALL_CELLS", 0)
    monkeypatch.setattr(encoding, "_BLOCK_ROWS", 1)
    assert np.array_equal(encoded(frame, curved=ALL).toarray(), dense)


def test_many_categories_stay_sparse():
    shops = pl.DataFrame({"shop": np.arange(300_000) % 100_000}).select(pl.format("s{}", "shop"))
    matrix = encoded(shops)
    assert (matrix.shape, matrix.nnz) == ((300_000, 100_000), 300_000)


@pytest.mark.parametrize("options", [{"curved": ALL}, {"degree": 2}])
def test_the_state_is_plain_data_and_rows_stand_alone(frame, options):
    fitted = fit_encoding(frame, **options)
    settings, arrays = fitted.state()
    restored = TableEncoding.from_state(json.loads(json.dumps(settings)), arrays)
    assert np.array_equal(restored.transform(frame[3:4]), fitted.transform(frame)[3:4])


@pytest.mark.parametrize("options", [{"curved": ALL}, {"degree": 2}])
def test_contributions_add_up_to_the_centred_scores(frame, options):
    fitted = fit_encoding(frame, **options)
    weights = np.random.default_rng(0).normal(size=(fitted.starts[-1], 3))
    scores = fitted.transform(frame) @ weights
    added = fitted.contributions(frame, weights, np.tile([0, 1, 2], (len(frame), 1)))
    np.testing.assert_allclose(sum(added.values()), scores - scores.mean(axis=0), atol=1e-4)
