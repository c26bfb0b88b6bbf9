"""The analysis checks, on the real libraries."""

import gc
import inspect
import pickle
import subprocess
import sys
import threading
import traceback
import warnings
import weakref

import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.metrics import r2_score

from dsagent_jupyter.kernels.checks import Checks, pandas_private
from dsagent_jupyter.kernels.checks.taps import MAX_CALLS, TAPS

from ..support.kernels import PYTHONS, ROOT

TABLES = """
import numpy as np, pandas as pd
from pandas import merge
sales = pd.DataFrame({"shop": [1, 1, 2, 3], "town": ["Ayr", None, "Ely", "Ely"], "price": ["1", "secret", " ", None]})
staff = pd.DataFrame({"shop": [1, 1, 2, 3], "wage": [5, 6, 7, 8]})
shops = pd.DataFrame({"shop": [1, 2, 3, 4], "owner": list("abcd")})
"""
MODELS = """
import polars as pl
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(80, 3)), columns=list("abc"))
y = (X.a + rng.normal(size=80)).rename("y")
gappy = X.assign(a=X.a.mask(X.b > 0.5))
coarse = rng.integers(2, size=(80, 2))
words = [f"w{i} v{i % 7}" for i in range(80)]
A, B, ya, yb = train_test_split(X, y, random_state=0)
P = pl.from_pandas
def tested(table, model=None):
    A, B, ya, yb = train_test_split(table, y, random_state=0)
    return (model or Ridge()).fit(A, ya).score(B, yb)
"""


class Notebook:
    def __init__(self):
        self.checks, self.names = Checks(), {"__name__": "__main__"}
        exec(TABLES + MODELS, self.names)

    def step(self, code):
        with self.checks.watching() as seen:
            exec(code, self.names)
        return seen

    def said(self, code):
        return [str(finding) for finding in self.step(code).findings]


@pytest.fixture
def book(monkeypatch):
    errors = []
    monkeypatch.setattr(TAPS, "on_error", errors.append)
    yield Notebook()
    assert not errors


MULTIPLIED = "join: The join on 'shop' has keys repeated on both sides, which multiplied rows: 4 and 4 rows gave 6."
DROPPED = "join: The inner join on 'shop' dropped 1 of the left table's 4 rows, which had no match."
NO_TOWN = "left out 1 of 4 rows, which have no value for 'town'."
COERCED = "turned 1 of the 4 values of 'price' into missing ones."
SCALED = "leakage: StandardScaler was fitted on 80 rows that include the 20 later used as the test set."
FAULTS = {
    "sales.merge(staff).wage.sum()": MULTIPLIED,
    "merge(sales, staff, how='outer', on='shop')": MULTIPLIED,
    "sales.pipe(pd.merge, staff, how='right')": MULTIPLIED,
    "sales.set_index('shop').join(staff.set_index('shop'))": MULTIPLIED,
    "sales.merge(shops[:2])": DROPPED,
    "shops[:2].merge(sales)": DROPPED.replace("left", "right"),
    "P(sales).join(P(staff), on='shop', how='left')": MULTIPLIED,
    "P(sales).join(P(shops[:2]), on=pl.col('shop'))": DROPPED,
    "P(sales).lazy().join(P(staff).lazy(), on='shop').select(pl.len()).collect()": MULTIPLIED,
    "sales.groupby(['shop', 'town']).size()": f"missing: The group-by {NO_TOWN}",
    "sales.shop.groupby(sales.town).sum()": f"missing: The group-by {NO_TOWN}",
    "sales.set_index(['town', 'shop']).groupby(level=0).size()": f"missing: The group-by {NO_TOWN}",
    "sales.iloc[[1] + [0] * 300_000].groupby('town').size()": "left out 1 of 300,001 rows",
    "sales.pivot_table('shop', 'town')": f"missing: The pivot table {NO_TOWN}",
    "pd.crosstab(sales.shop, sales.town)": f"missing: The cross-tabulation {NO_TOWN}",
    "pd.to_numeric(sales.price, errors='coerce')": f"missing: to_numeric {COERCED}",
    "sales[['price']].apply(pd.to_numeric, errors='coerce')": f"missing: to_numeric {COERCED}",
    "sales.price.apply(pd.to_numeric, errors='coerce')": f"missing: to_numeric {COERCED}",
    "sales.price.apply(lambda p: pd.to_numeric(p, errors='coerce'))": f"missing: to_numeric {COERCED}",
    "sales.price.astype(pd.CategoricalDtype(['1']))": f"missing: astype {COERCED}",
    "pd.Categorical(sales.price, categories=['1'])": f"missing: Categorical {COERCED}",
    "Ridge().fit(X, y).score(X.to_numpy(), y)": "leakage: Ridge was scored only on 80 rows that it was fitted on.",
    "r2_score(yb, Ridge().fit(X, y).predict(B))": "Ridge was scored only on 20 rows",
    "r2_score(np.exp(y), np.exp(Ridge().fit(P(X), y).predict(P(X))))": "Ridge was scored only on 80 rows",
    "roc_auc_score(y > 0, LogisticRegression().fit(X, y > 0).predict_proba(X)[:, 1])": "LogisticRegression was scored",
    "make_pipeline(StandardScaler(), Ridge()).fit(X, y).score(X, y)": "Ridge was scored only",
    "GridSearchCV(Ridge(), {'alpha': [1]}, cv=2).fit(X, y).best_estimator_.score(X, y)": "Ridge was scored only",
    "tested(StandardScaler().fit_transform(X))": SCALED,
    "tested(X.assign(d=StandardScaler().fit_transform(X[['a']] ** 2)))": SCALED,
    "tested(np.c_[coarse, StandardScaler().fit_transform(X)])": SCALED,
    "s = StandardScaler().fit(X); Ridge().fit(s.transform(A), ya).score(s.transform(B), yb)": SCALED,
    "s = StandardScaler(); Ridge().fit(s.fit_transform(A), ya).score(s.fit_transform(B), yb)": "fitted on 20 rows",
    "tested(TfidfVectorizer().fit_transform(words))": "TfidfVectorizer was fitted on 80 rows",
    "tested(make_column_transformer((PCA(1), ['a', 'b'])).fit_transform(X))": "PCA was fitted on 80 rows",
    "tested(X.loc[:, SelectKBest(f_regression, k=2).fit(X, y).get_support()])": "SelectKBest was fitted on 80 rows",
    "Z = SimpleImputer().fit_transform(gappy); s = StandardScaler()\n"
    "Ridge().fit(s.fit_transform(Z[:60]), y[:60]).score(s.transform(Z[60:]), y[60:])": "SimpleImputer was fitted on 80",
    "cross_val_score(Ridge(), PCA(2).fit_transform(X), y, cv=2)": "the 80 that cross-validation then tested on.",
    "tested(X.join(y))": "leakage: Ridge was given the target 'y' among its 4 features, as 'y'.",
    "tested(X.assign(d=np.exp(y)))": "as 'd'.",
    "t = pd.Series(['secret', 'u', 'v', 'v'] * 20, name='t'); LogisticRegression().fit(pd.get_dummies(X.join(t)), t)": "as dummy columns.",
    "tested(np.c_[X, 2 * y])": "as column 3.",
    "LogisticRegression().fit(X.join(y), y > 0)": "the target 'y' among",
}
SOUND = [
    "shops.merge(sales)",
    "sales.merge(shops, on='shop')",
    "sales.merge(shops[:2], how='left')",
    "sales.merge(shops[['shop']][:2])",
    "sales.merge(staff, validate='m:m')",
    "sales.merge(staff, how='cross')",
    "sales.merge(pd.DataFrame({'shop': [1, 2, 2, 3], 'n': 0}))",
    "P(sales).join(P(staff), on='shop', validate='m:m')",
    "P(sales).join(P(shops[:2]), on='shop', how='semi')",
    "P(shops).join(P(sales), on='shop')",
    "P(sales).lazy().join(P(staff).lazy(), on='shop')",
    "sales.groupby('town', dropna=True).size()",
    "sales.pivot_table('shop', 'town', dropna=False)",
    "sales.groupby('shop').town.first()",
    "sales.value_counts(['shop', 'town'])",
    "pd.to_numeric(sales.price.drop(1), errors='coerce')",
    "m = Ridge().fit(A, ya); m.score(A, ya), m.score(B, yb), m.score(A[:30], ya[:30])",
    "m = Ridge().fit(A, ya); r2_score(yb, m.predict(B)), r2_score(ya, m.predict(A))",
    "Ridge().fit(X, y).predict(X)",
    "cross_val_score(Ridge(), X, y, cv=2); Ridge().fit(X, y).score(X, y)",
    "Ridge().fit(X, y).predict(X); r2_score(y, cross_val_predict(Ridge(), X, y, cv=2))",
    "tested(coarse)",
    "s = StandardScaler(); Ridge().fit(s.fit_transform(coarse[:60]), y[:60]).score(s.transform(coarse[60:]), y[60:])",
    "tested(OneHotEncoder().fit_transform(coarse))",
    "StandardScaler().fit_transform(X); tested(X, make_pipeline(StandardScaler(), Ridge()))",
    "SimpleImputer().fit_transform(gappy); tested(gappy, make_pipeline(SimpleImputer(), Ridge()))",
    "SimpleImputer().fit_transform(gappy); tested(gappy[['b', 'c']])",
    "SelectKBest(f_regression, k=2).fit_transform(X, y); tested(X)",
    "tested(X.join(y), make_pipeline(make_column_transformer((StandardScaler(), ['a'])), Ridge()))",
    "Ridge().fit(X.join(y)[:-1], y.shift(-1)[:-1])",
    "Ridge().fit(X[['a']], 2 * X.a.to_numpy() + 1)",
    "s = StandardScaler(); Z = s.fit_transform(A)\n"
    "GridSearchCV(Ridge(), {'alpha': [1]}, cv=2).fit(Z, ya).score(s.transform(B), yb)",
]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("code", FAULTS)
def test_a_fault_is_found(book, code):
    (said,) = book.said(code)
    assert FAULTS[code] in said and "secret" not in said


@pytest.mark.parametrize("code", SOUND)
def test_sound_work_passes(book, code):
    assert not book.said(code)


@pytest.mark.parametrize(
    ("fault", "unrelated", "repair"),
    [
        (
            "both = sales.merge(staff)",
            "sales.merge(shops); both.merge(shops)",
            "sales.merge(staff.drop_duplicates('shop'))",
        ),
        (
            "sales.merge(staff)",
            "staff.merge(shops)",
            "sales.merge(staff.groupby('shop').agg(n=('wage', 'sum')), on='shop')",
        ),
        ("sales.merge(shops[:2])", "sales.merge(staff[1:])", "sales.merge(shops[:2], how='left')"),
        (
            "sales.groupby('town').size()",
            "sales[2:].groupby('town').size()",
            "sales.groupby('town', dropna=False).size()",
        ),
        (
            "p = pd.to_numeric(sales.price, errors='coerce')",
            "pd.to_numeric(p, errors='coerce')",
            "pd.to_numeric(sales.price.replace('secret', '2'), errors='coerce')",
        ),
        ("m = Ridge().fit(A, ya); m.score(A, ya)", "tested(X, LinearRegression())", "m.score(B, yb)"),
        ("tested(PCA(2).fit_transform(X))", "tested(X)", "tested(X, make_pipeline(PCA(2), Ridge()))"),
        ("tested(X.join(y))", "Ridge().fit(X[['a']], X.b)", "tested(X)"),
    ],
)
def test_only_the_same_operation_done_soundly_mends(book, fault, unrelated, repair):
    (finding,) = book.step(fault).findings
    assert not book.step(unrelated).sound
    assert book.step(repair).sound == {finding.subject}


def test_large_tables_are_judged_from_samples(book):
    book.step(
        "n = 300_000\n"
        "big = pd.DataFrame({'k': rng.integers(1000, size=n), 'a': rng.random(n), 'y': rng.random(n)})\n"
        "few = pd.DataFrame({'k': rng.permutation(1000), 'w': 1.0})\n"
        "twice, lost = pd.concat([few, few[:1]]), big.k.isin(few.k[:1]).sum()\n"
        "big['name'] = big.k.astype(str).astype(object).mask(big.index == 7)"
    )
    for join in ("{}.merge({}, on='k')", "P({}).join(P({}), on='k')"):
        assert not book.said(join.format("big", "few")) + book.said(join.format("few", "big"))
        for tables in (("big", "twice"), ("twice", "big")):
            assert "multiplied" in book.said(join.format(*tables))[0]
        for tables in (("big", "few[1:]"), ("few[1:]", "big")):
            assert f"dropped {book.names['lost']} of" in book.said(join.format(*tables))[0]
    assert "left out 1 of 300,000" in book.said("big.groupby('name').size()")[0]
    assert "left out about" in book.said("big.groupby(['k', big.a.round(1).mask(big.a < 0.1)]).size()")[0]
    for how in ("left", "right", "outer"):
        assert book.said(f"twice.merge(big, how={how!r})") and not book.said(f"few[5:].merge(big[:-5], how={how!r})")
    book.step("A, B = train_test_split(big[['a', 'y']], random_state=0)")
    assert book.said("Ridge().fit(big[['a']], big.y).score(B[['a']], B.y)")
    assert not book.said("Ridge().fit(A[['a']], A.y).score(B[['a']], B.y)")
    assert book.said(
        "Z = StandardScaler().fit_transform(big[['a']]); Ridge().fit(Z[9000:], big.y[9000:]).predict(Z[:9000])"
    )


def test_a_rolled_back_step_is_forgotten(book):
    (finding,) = book.step("m = Ridge().fit(A, ya); m.score(A, ya)").findings
    book.step("m.score(B, yb)")
    book.checks.forget_last_step()
    assert book.step("m.score(A, ya)").findings == [finding]


def test_a_model_fitted_again_between_steps_is_not_judged(book):
    book.step("m = Ridge().fit(A, ya)")
    exec("m.fit(B, yb)", book.names)
    assert not book.said("m.score(A, ya)")


def test_findings_are_few_and_distinct(book):
    assert len(book.said(f"for _ in range({MAX_CALLS + 5}): sales.groupby('town')")) == 1
    assert len(book.said("for c in 'abcdefgh': sales.rename(columns={'town': c}).groupby(c)")) == 5


def test_checking_goes_on_after_a_librarys_long_loop(book):
    loop = f"pd.Series(['1'] * {2 * MAX_CALLS}).apply(pd.to_numeric, errors='coerce')"
    assert len(book.said(f"{loop}; pd.to_numeric(sales.price, errors='coerce')")) == 1


def test_a_librarys_own_calls_are_not_the_analysts(book):
    exec(compile("def plot(table): table.groupby('town').size()", "/site-packages/plots.py", "exec"), book.names)
    assert not book.said("plot(sales)")


def test_a_rows_label_is_not_told(book):
    (said,) = book.said("pd.to_numeric(sales.set_index('town').loc['Ayr'].replace('1', 'x'), errors='coerce')")
    assert "Ayr" not in said


def test_results_are_the_same(book):
    code = (
        "out = [sales.merge(staff), sales.groupby('town').shop.sum(), pd.to_numeric(sales.price, errors='coerce'),\n"
        "  make_pipeline(StandardScaler().set_output(transform='pandas'), Ridge()).fit(X, y).predict(X),\n"
        "  P(sales).join(P(staff), on='shop', maintain_order='left_right').rows(), np.random.get_state(), X, sales]"
    )
    exec(code, book.names)
    plain = repr(book.names["out"])
    assert book.said(code) and repr(book.names["out"]) == plain


def test_polars_never_runs_the_analysts_function_again(book):
    code = (
        "calls = []\n"
        "noted = pl.col('wage').map_batches(lambda s: calls.append(1) or s, return_dtype=pl.Int64, is_elementwise=True)\n"
        "P(staff).lazy().with_columns(noted).join(P(sales).lazy(), on='shop').collect()\n"
        "P(staff).join(P(sales), left_on=noted, right_on='shop')"
    )
    exec(code, book.names)
    plain = book.names["calls"]
    book.step(code)
    assert book.names["calls"] == plain


def test_all_is_restored_even_after_an_interrupt(book):
    functions = pd.merge, r2_score, LinearRegression.fit, LinearRegression.predict
    before = [(f.__code__, dict(vars(f))) for f in functions], list(sys.meta_path)
    with pytest.raises(KeyboardInterrupt):
        book.step("LinearRegression().fit(X, y)\ndef stop(_): raise KeyboardInterrupt\nsales.groupby(stop)")
    assert ([(f.__code__, vars(f)) for f in functions], sys.meta_path) == before
    seen = book.step("pass")
    exec("sales.merge(staff); m = Ridge().fit(X, y)", book.names)
    assert not seen.findings and not book.said("m.score(X, y)")
    assert book.said("sales.merge(staff)") == [MULTIPLIED]


def test_functions_look_the_same_during_a_step(book):
    def looks():
        functions = pd.merge, pd.to_numeric, r2_score, LinearRegression.fit, LinearRegression.score
        routing = repr(LinearRegression().get_metadata_routing())
        return [(inspect.signature(f), pickle.dumps(f), f.__doc__) for f in functions], routing

    plain = looks()
    book.step("LinearRegression().fit(X, y)")
    with book.checks.watching():
        assert looks() == plain


@pytest.mark.parametrize(
    "code",
    ["pd.to_datetime(pd.Series(['1 x', 'y']))", "m = LinearRegression().fit(X, y); m.score(X.to_numpy(), y[1:])"],
)
def test_warnings_and_tracebacks_are_the_same(book, code):
    def trouble():
        with warnings.catch_warnings(record=True, action="always") as caught, pytest.raises(ValueError) as error:
            exec(code, book.names)
        assert caught
        return [(str(w.message), w.filename, w.lineno) for w in caught], traceback.format_tb(error.tb)

    plain = trouble()
    with book.checks.watching():
        assert trouble() == plain


def test_other_threads_and_inner_steps(book):
    with book.checks.watching() as seen:
        thread = threading.Thread(target=exec, args=("sales.merge(staff)", book.names))
        thread.start()
        thread.join()
        assert not seen.findings
        with Checks().watching():
            pass
        exec("sales.merge(staff)", book.names)
    assert len(seen.findings) == 1


def test_no_data_is_kept_alive(book):
    book.step(
        "Z = X.copy(); m = Ridge().fit(Z, y); p = m.predict(Z); s = sales.copy(); s.merge(staff); s.groupby('town')"
    )
    references = [weakref.ref(book.names.pop(name)) for name in "Zmps"]
    gc.collect()
    assert not any(reference() is not None for reference in references)


def test_a_failing_check_does_not_reach_the_step(monkeypatch):
    monkeypatch.setattr(pandas_private, "row_pairs", lambda call: 1 / 0)
    assert Notebook().said("assert len(sales.merge(staff)) == 6; sales.groupby('town')") == [
        f"missing: The group-by {NO_TOWN}"
    ]


def fresh(python, steps):
    script = (
        "import sys\nfrom dsagent_jupyter.kernels.checks import Checks\nchecks, names = Checks(), {}\n"
        "with checks.watching(): pass\n"
        "assert not {'numpy', 'pandas', 'polars', 'sklearn'} & set(sys.modules)\n"
        f"for step in {steps!r}:\n"
        "    with checks.watching() as seen: exec(step, names)\n"
        "    print(*seen.findings)"
    )
    done = subprocess.run([python, "-c", script], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def test_libraries_first_imported_by_a_step():
    step = (
        "from sklearn.linear_model import Ridge\nm = Ridge().fit([[1], [2], [4]], [3, 1, 2])\n"
        "from sklearn.tree import DecisionTreeRegressor as Tree\nt = Tree().fit([[1], [2], [4]], [3, 1, 2])\n"
        "from sklearn.metrics import r2_score\nr2_score([3, 1, 2], t.predict([[1], [2], [4]]))"
    )
    polars = "import polars as pl\nt = pl.DataFrame({'k': [1, 1]})\nt.join(t, on='k')"
    first, second, third = fresh(sys.executable, [step, "m.score([[1], [2], [4]], [3, 1, 2])", polars])
    assert "DecisionTreeRegressor was scored" in first and "Ridge was scored" in second and "multiplied" in third


def test_pandas_2():
    faults = [code for code in FAULTS if "sales" in code and "P(" not in code]
    sound = [code for code in SOUND if "sales" in code and "P(" not in code]
    said = fresh(PYTHONS["ipykernel6"], [TABLES + faults[0], *faults[1:], *sound])
    assert all(FAULTS[code] in line for code, line in zip(faults, said, strict=False)), said
    assert said[len(faults) :] == [""] * len(sound)
