"""Frames go in as they are, and text, tables and JSON say what the model computes."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from sklearn.datasets import load_diabetes
from sklearn.metrics import r2_score
from support import polars

from fuzzyc import FuzzyCMeans, TSKClassifier, TSKRegressor


def orders(n_rows=1500):
    rng = np.random.default_rng(0)
    size, colour = rng.normal(5, 2, n_rows), rng.choice(["red", "green", "blue"], n_rows)
    rush, hours, lost = (
        rng.random(n_rows) < 0.4,
        rng.uniform(0, 24, n_rows),
        rng.random(n_rows) < 0.1,
    )
    price = (
        np.where(colour == "red", 3, -1) * np.where(lost, 9, size)
        + 4 * rush
        + 3 * np.sin(hours / 4)
    )
    frame = pd.DataFrame({"size": np.where(lost, np.nan, size), "colour": colour, "rush": rush})
    frame["sent"] = pd.Timestamp("2024-05-01") + pd.to_timedelta((3600 * hours).round(), "s")
    return frame, pd.Series(price + rng.normal(0, 0.3, n_rows), name="price")


FRAME, PRICE = orders()
SECONDS = FRAME.assign(sent=(FRAME.sent - pd.Timestamp(0)).dt.total_seconds())


@pytest.fixture(scope="module")
def model():
    return TSKRegressor(random_state=0).fit(FRAME, PRICE)


def test_a_mixed_frame_is_learned_and_named(model):
    assert model.score(FRAME, PRICE) > 0.995
    names = model.rules().feature_names
    assert {"size", "colour is red", "rush is True", "sent", "size is missing"} < set(names)


@pytest.mark.parametrize(
    "form",
    [
        lambda frame: polars().from_pandas(frame),
        lambda frame: frame.convert_dtypes(),
        lambda frame: frame.astype({"colour": "category", "sent": "datetime64[ns]"}),
        lambda frame: frame.astype({"colour": object, "size": object}),
    ],
    ids=["polars", "nullable", "category", "objects"],
)
def test_every_form_of_a_frame_gives_the_same_model(form, model):
    frame, expected = form(FRAME), model.predict(FRAME)
    assert_allclose(model.predict(frame), expected)
    assert_allclose(TSKRegressor(random_state=0).fit(frame, PRICE).predict(frame), expected)


def test_unseen_categories_and_gaps_get_ordinary_outputs(model):
    for change in {"colour": "mauve"}, {"colour": None}, {"rush": None}, {"sent": pd.NaT}:
        outputs = model.predict(FRAME.assign(**change))
        assert PRICE.min() < outputs.mean() < PRICE.max()


def test_an_unseen_category_is_like_a_known_one():
    model = TSKRegressor(n_rules=1).fit(FRAME, PRICE)
    outputs = {c: model.predict(FRAME.assign(colour=c)).mean() for c in ("red", "green", "blue")}
    unseen = model.predict(FRAME.assign(colour="mauve")).mean()
    assert unseen == pytest.approx(np.median(list(outputs.values())))


def test_identifiers_and_empty_columns_add_nothing():
    frame = FRAME.assign(key=[f"order {k}" for k in range(len(FRAME))], note=np.nan, text=None)
    model = TSKRegressor(random_state=0).fit(frame, PRICE)
    assert len(model.rules().feature_names) < 15 and model.score(frame, PRICE) > 0.995


@pytest.mark.parametrize("n_rows", [30, 1500])
@pytest.mark.parametrize("antecedent", ["gaussian", "fcm"])
def test_ridge_takes_frames_too(antecedent, n_rows):
    model = TSKRegressor(
        FuzzyCMeans(6, antecedent=antecedent), alpha=0.01, train=False, random_state=0
    )
    assert model.fit(FRAME[:n_rows], PRICE[:n_rows]).score(FRAME[:n_rows], PRICE[:n_rows]) > 0.9


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda frame: frame.assign(size="large"), "column 'size'"),
        (lambda frame: frame.assign(size=np.inf), "infinity in column 'size'"),
        (lambda frame: frame.assign(sent="noon"), "column 'sent'"),
        (lambda frame: frame.iloc[:, ::-1], "same order"),
    ],
)
def test_a_column_of_another_kind_is_named(change, message, model):
    with pytest.raises(ValueError, match=message):
        model.predict(change(FRAME))


def as_printed(text, frame):
    """Evaluate the text of rules with one output, as a reader would."""
    notes = dict(re.findall(r"^(Inputs|Outputs|A missing).*?: (.*)", text, re.M))
    fills = {
        name: float(v) for name, v in re.findall(r"(\w+) ([^\s,]+)", notes.get("A missing", ""))
    }
    x = dict(frame.fillna(fills))
    for name, low, high in re.findall(r"(\w+) (\S+) to ([^\s,]+)", notes.get("Inputs", "")):
        x[name] = x[name].clip(float(low), float(high))

    def flag(name, value):
        return frame[name].isna() if value == "missing" else frame[name].astype(str) == value

    logs, said = [], []
    for condition, conclusion in re.findall(r"IF (.*?)THEN \w+ = ([^\n]*)", text, re.S):
        log = np.zeros(len(frame))
        for name, centre, width in re.findall(r"(\w+) is .*about (\S+) \(width (\S+)\)", condition):
            log -= ((x[name] - float(centre)) / float(width)) ** 2 / 2
        for name, named, other in re.findall(r"(\w+) is (.*), else (\S+)", condition):
            pairs = re.findall(r"(\w+) \((\S+)\)", named)
            degrees = np.select(
                [flag(name, v) for v, _ in pairs], [float(d) for _, d in pairs], float(other)
            )
            log += np.log(degrees)
        logs.append(log)
        formula = re.sub(r"\[(\w+) is (\w+)\]", r"flag('\1', '\2')", conclusion)
        said.append(np.zeros(len(frame)) + eval(formula, {"flag": flag}, x))
    return (softmax(logs, axis=0) * said).sum(axis=0)


def test_the_text_gives_the_model(model):
    rules, expected = model.rules(), model.predict(FRAME)
    assert_allclose(as_printed(rules.to_text(17, all_clauses=True), SECONDS), expected, atol=1e-7)
    assert_allclose(as_printed(rules.to_text(all_clauses=True), SECONDS), expected, atol=0.05)
    assert r2_score(expected, as_printed(str(rules), SECONDS)) > 0.9999


@pytest.mark.parametrize("params", [{"n_rules": 5}, {"train": False, "alpha": 1}])
def test_the_short_text_is_shorter_and_close(params):
    frame, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    model = TSKRegressor(random_state=0, **params).fit(frame, y)
    text = str(model.rules())
    assert len(text) < len(model.rules().to_text(all_clauses=True))
    assert r2_score(model.predict(frame), as_printed(text, frame)) > 0.997
    shares = [float(share) for share in re.findall(r"\((\S+)% of the rows", text)]
    assert_allclose(shares, np.sort(100 * model.firing_levels(frame).mean(axis=0))[::-1], atol=0.06)


def test_words_follow_the_data():
    x = np.linspace(0, 100, 400)[:, None]
    model = TSKRegressor(FuzzyCMeans(3, 2), alpha=1, train=False).fit(x, np.sin(x[:, 0] / 10))
    words = re.findall(r"x0 is ([a-z ]+), about (\d+)", str(model.rules()))
    assert [word for word, _ in sorted(words, key=lambda pair: int(pair[1]))] == [
        "low",
        "medium",
        "high",
    ]


def test_an_explanation_adds_up_to_the_prediction(model):
    table = pd.DataFrame(model.explain(FRAME[:20], min_level=0))
    total = (table.level * table["THEN price"]).groupby(table.row).sum()
    assert_allclose(total, model.predict(FRAME[:20]))
    strongest = table.groupby("row").first()
    assert_array_equal(strongest.rule, model.firing_levels(FRAME[:20]).argmax(axis=1))
    assert strongest.IF[0].split(" AND ")[0] in str(model.rules())
    assert 0.01 <= min(model.explain(FRAME[:20])["level"]) < 0.1


def test_the_table_holds_the_arrays(model):
    rules = model.rules()
    table = pd.DataFrame(rules.to_table()).set_index(["rule", "feature"])
    assert_array_equal(
        table.loc[1, "THEN price"], [*rules.intercepts[1], *rules.coefficients[1, 0]]
    )
    assert_array_equal(table.loc[1].width[1:], rules.widths[1])


@pytest.mark.parametrize("classes", [False, True])
def test_json_gives_the_model(classes, model):
    if classes:
        model = TSKClassifier(n_rules=4, random_state=0).fit(FRAME, np.digitize(PRICE, [0, 9]))
    m = json.loads(model.rules().to_json(), parse_constant=pytest.fail)

    def feature(column, fill=None, equals=None, missing=False):
        values = SECONDS[column]
        return (
            values.isna() if missing else values == equals if fill is None else values.fillna(fill)
        )

    x = np.array([feature(**entry) for entry in m["inputs"]], float).T.clip(*m["bounds"])
    levels = softmax(-0.5 * (((x[:, None] - m["centers"]) * m["inverse_widths"]) ** 2).sum(2), 1)
    said = m["intercepts"] + np.einsum("rkd,nd->nrk", m["coefficients"], x)
    outputs = np.einsum("nr,nrk->nk", levels, said)
    if classes:
        assert m["link"] == "softmax"
        assert_allclose(softmax(outputs, axis=1), model.predict_proba(FRAME), atol=1e-7)
    else:
        assert_allclose(outputs.clip(*m["output_bounds"])[:, 0], model.predict(FRAME), atol=1e-7)
