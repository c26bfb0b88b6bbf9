import numpy as np
import pandas as pd
import pytest

from .loading import load, run, write

APPLES, PEARS = "Apple,Gala,52\nApple,Fuji,143\n", "Pear,Bosc,61\nPear,Comice,19\n"
HEADER = "fruit,variety,kg\n"

REPORTS = {
    "all": f"{APPLES}{PEARS}All,,275\n",
    "two words": f"{APPLES}{PEARS}Total sales,,275\n",
    "any language": f"{APPLES}{PEARS}Yhteenveto,Kaikki,275\n",
    "at the top": f"Ensemble,,275\n{APPLES}{PEARS}",
    "subtotals": f"{APPLES}Apple (all),,195\n{PEARS}Pear (all),,80\n",
    "subtotals with no label": f"{APPLES}Apple,,195\n{PEARS}Pear,,80\n",
    "subtotals with no gap": f"{APPLES}Apple,Tous,195\n{PEARS}Pear,Tous,80\n",
    "subtotals first": f"Apple,,195\n{APPLES}Pear,,80\n{PEARS}",
    "coded subtotals first": f"Apple,T,195\n{APPLES}Pear,T,80\n{PEARS}",
    "two levels": f"{APPLES}Apple Total,,195\n{PEARS}Pear Total,,80\nGrand Total,,275\n",
    "two levels labelled apart": f"{APPLES}Apple,Sum,195\n{PEARS}Pear,Sum,80\nEverything,All,275\n",
    "between empty rows": f"{APPLES},,\n,小計,195\n,,\n{PEARS},,\n,小計,80\nSource: the shop,,\n",
}


@pytest.mark.parametrize("form", REPORTS)
def test_totals_go_by_their_arithmetic(tmp_path, form):
    clean = load(tmp_path, HEADER + APPLES + PEARS)[1]
    card, frame = load(tmp_path, HEADER + REPORTS[form])
    pd.testing.assert_frame_equal(frame, clean)
    assert "total" in str(card) and not card.ambiguities


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("item,kg\nGala,52\nFuji,143\nBosc,80\nAll,275\n", 3),
        ("year,kg\n2024,52\n2025,143\nTotal,195\n", 2),
        ("item,kg,price\nGala,52,1.5\nFuji,143,2.5\nBosc,80,2\nEnsemble,275,2\n", 3),
        ("item,share\nGala,33.3\nFuji,33.3\nBosc,33.3\nTotal,100.0\n", 3),
        ("item,gain\nGala,$52.10\nFuji,($143.00)\nBosc,$8.25\nNet,($82.65)\n", 3),
        ("fruit,variety,kg\nFig,Black,7\nFig (all),,7\nPear,Bosc,61\nPear,,19\nPear (all),,80\n", 3),
    ],
)
def test_other_totals(tmp_path, text, rows):
    card, frame = load(tmp_path, text)
    assert len(frame) == rows and not card.ambiguities


@pytest.mark.parametrize(
    "text",
    [
        "firm,sales\nA,5\nB,7\nC,12\n",
        "item,kg\nGala,52\nFuji,143\nTotal sales,200\n",
        "item,kg\nGala,52\nFuji,143\nTotal apples,196\nBosc,80\n",
        "item,kg\nGala,52\nFuji,143\nApples,195\nBosc,61\nComice,19\nPears,80\n",
        "item,kg\nApples,195\nGala,52\nFuji,143\nPears,80\nBosc,61\nComice,19\n",
        "land,year,n\nChad,2020,52\nChad,2021,60\nPeru,2020,143\nPeru,2021,151\nWorld,2020,195\nWorld,2021,211\n",
        "firm,sales\nBP,5\nTotal,5\nShell,7\n",
        "kg\n52\n143\n80\n275\n",
        f"{HEADER}{APPLES}Apple,Total,195\n{PEARS}Pear,Total,99\n",
    ],
)
def test_what_only_may_be_a_total_is_kept_and_named(tmp_path, text):
    card, frame = load(tmp_path, text)
    assert len(frame) == text.count("\n") - 1 and "may be a total" in card.ambiguities[0]


@pytest.mark.parametrize(
    ("now", "later"),
    [
        (REPORTS["subtotals"], "Plum,Opal,9\nPlum,,4\nPlum (all),,13\n"),
        (f"{APPLES}Total 2026-09,,195\n", "Plum,Opal,9\nPlum,,4\nTotal 2026-10,,13\n"),
        (f"{APPLES}Generated on 2026-09-30,,\n", "Plum,Opal,9\nPlum,,4\nGenerated on 2026-10-31,,\n"),
    ],
)
def test_the_code_fits_next_months_file(tmp_path, now, later):
    card, _ = load(tmp_path, HEADER + now)
    write(tmp_path, HEADER + later)
    assert list(run(card)["df"].kg) == [9, 4]


def test_an_average_below_the_total_is_named(tmp_path):
    card, frame = load(tmp_path, "item,kg\nGala,52\nFuji,143\nTotal,195\nMittel,97.5\n")
    assert len(frame) == 3 and "'Mittel'" in card.ambiguities[0]


def test_a_secret_is_never_taken_for_a_label(tmp_path):
    card, _ = load(tmp_path, "password,n\nfirst-one,52\nsecond-one,143\nthird-one,80\nhunter-two,275\n")
    assert "hunter" not in str(card) + card.load_code


def test_flags_and_small_counts_raise_no_doubt(tmp_path):
    random = np.random.default_rng(0)
    for top in (2, 3, 4) * 5:
        table = pd.DataFrame(random.integers(0, top, (300, 2)), columns=["a", "b"]).assign(n=range(1, 301), town="Oslo")
        assert not load(tmp_path, table.to_csv(index=False))[0].ambiguities


def test_tables_of_random_figures_keep_every_row(tmp_path):
    random = np.random.default_rng(0)
    for _ in range(100):
        count, top = random.choice([3, 4, 6, 30, 300]), random.choice([3, 20, 1000])
        figures = random.integers(random.choice([0, -top]), top, (count, random.integers(1, 4)))
        table = pd.DataFrame(figures).add_prefix("x").assign(name=[f"item {n}" for n in range(count)])
        table["note"] = random.choice(["", "late", "paid"], count)
        assert len(load(tmp_path, table.to_csv(index=False))[1]) == count


def regions(countries, years):
    """Two regions and their countries, in alphabetical order."""
    people = np.random.default_rng(0).integers(10**6, 10**8, (countries, years))
    table = pd.DataFrame(people, index=[f"{'ACPZ'[n % 4]}land {n}" for n in range(countries)])
    table.loc["Baltica"], table.loc["Oceania"] = table[:3].sum(), table[3:-1].sum()
    return table.sort_index().rename(columns=lambda n: 1980 + n).rename_axis(index="land", columns="year")


@pytest.mark.parametrize(
    "table",
    [
        regions(7, 1),
        regions(10, 3),
        regions(7, 3).stack(),
        regions(30, 40).stack(),
        (regions(30, 40) / 7000).round(1).T.stack(),
    ],
    ids=["one figure", "years across", "years down", "many countries", "rounded, by year"],
)
def test_regions_among_their_countries_are_named(tmp_path, table):
    card, frame = load(tmp_path, table.to_csv())
    assert len(frame) == len(table) and "('Baltica; Oceania') may be a total" in card.ambiguities[0]


@pytest.mark.parametrize("place", [100, 105])
def test_a_region_beside_its_countries_in_a_long_list_is_named(tmp_path, place):
    figures = np.random.default_rng(0).integers(1000, 90_000, (300, 2))
    rows = [f"place {n},{a},{b},{n % 7}.5" for n, (a, b) in enumerate(figures)]
    rows.insert(place, "Benelux,{},{},3.5".format(*figures[100:105].sum(axis=0)))
    assert "'Benelux'" in load(tmp_path, "\n".join(["land,men,women,rate", *rows]))[0].ambiguities[0]


def test_chance_sums_of_net_and_gross_raise_no_doubt(tmp_path):
    random = np.random.default_rng(0)
    for count in (12, 2000) * 5:
        table = pd.DataFrame(
            {"item": [f"item {n}" for n in range(count)], "net": random.integers(1, 10**5, count) / 100}
        )
        assert not load(tmp_path, table.assign(gross=(table.net * 1.19).round(2)).to_csv(index=False))[0].ambiguities
