import pytest

from dsagent_jupyter.analysis.plain_words import read

WOMEN = "df[df['sex'] == 'f']"


@pytest.mark.parametrize(
    ("code", "words"),
    [
        (f"{WOMEN}['tip'].mean()", "the mean of tip where sex is 'f'"),
        (f"{WOMEN}.shape[0]", "the number of rows where sex is 'f'"),
        (
            "df.loc[(df['a'] > 1) | ~df['b'].isna(), 'c'].sum()",
            "the total of c where (a is over 1 or not (b is missing))",
        ),
        (
            f"{WOMEN}['car'].str.contains('van').mean()",
            "the share of rows where car contains 'van', among those where sex is 'f'",
        ),
        (f"{WOMEN}.groupby('day')['tip'].sum().idxmin()", "the day with the lowest total of tip where sex is 'f'"),
        ("df.groupby(pd.to_datetime(df['at']).dt.month)['n'].max()", "the highest n for each month of at"),
        ("df['day'].value_counts().idxmax()", "the commonest day"),
        ("df.loc[df['km'].idxmax(), 'fee']", "the fee of the row with the highest km"),
        (
            f"len({WOMEN}) / len(df) * 100",
            "(the number of rows where sex is 'f', divided by the number of rows), times 100",
        ),
        ("(df['a'] - df['b']).mean()", "the mean of (a minus b)"),
        ("df['a'].std(ddof=0)", "df['a'].std(ddof=0)"),
        ("df['a'].shift(1).sum()", "df['a'].shift(1).sum()"),
    ],
)
def test_code_is_read_into_words_or_stays_code(code, words):
    assert read(f"x = {code}\nprint(x)", "x", ["df"]).words.replace("`", "") == words


def test_names_are_followed_and_each_selection_is_found():
    reading = read(f"rows = {WOMEN}\nold = rows[rows['age'] > 60]\nx = len(old) > len(rows)", "x", ["df"])
    assert reading.words.startswith("whether the number of rows where `sex` is `'f'` and `age` is over 60")
    assert reading.selections == (f"{WOMEN}[{WOMEN}['age'] > 60]", WOMEN) and reading.tables == ("df",)


def test_code_that_changes_something_first_is_not_put_into_words():
    assert not read("df['tip'] = 0\nx = df['tip'].mean()", "x", ["df"]).words
