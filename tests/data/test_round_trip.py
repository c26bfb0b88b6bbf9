import csv
import io
from datetime import date

import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from .loading import load

ROWS = st.lists(
    st.tuples(
        st.lists(st.sampled_from([" José ", " España ", " Müller ", *"ab ,;\"'|\n"]), max_size=8).map(
            lambda pieces: f"x{''.join(pieces)}x"
        ),
        st.dates(date(1970, 1, 1), date(2060, 1, 1)),
        st.integers(-(10**9), 10**9),
    ),
    min_size=2,
    max_size=8,
)


@settings(max_examples=80)
@given(
    rows=ROWS,
    sep=st.sampled_from(",;\t|"),
    marks=st.sampled_from([("", "."), (",", "."), (".", ","), ("", ","), ("\xa0", ",")]),
    unit=st.sampled_from(["{}", "${}", "{} €"]),
    spelling=st.sampled_from(["%Y-%m-%d", "%d.%m.%Y", "%m/%d/%Y", "%d %b %Y"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    extras=st.sets(st.sampled_from(["title", "empty", "total"])),
)
def test_a_table_survives_any_spelling(tmp_path, rows, sep, marks, unit, spelling, encoding, line_end, extras):
    rows = [("first", date(2020, 1, 25), 150), *rows]  # A day above 12 settles the order of day and month.

    def amount(cents):
        return unit.format(f"{cents / 100:,.2f}".translate({ord(","): marks[0], ord("."): marks[1]}))

    lines = [["name", "day", "cost"], *([name, day.strftime(spelling), amount(cents)] for name, day, cents in rows)]
    if "empty" in extras:
        lines.insert(2, ["", "", ""])
    if "title" in extras:
        lines[:0] = [["Costs"], []]
    if "total" in extras:
        lines.append(["Total", "", amount(sum(cents for *_, cents in rows))])
    text = ""
    for line in lines:
        csv.writer(written := io.StringIO(), delimiter=sep).writerow(line)
        text += written.getvalue().removesuffix("\r\n") + line_end

    card, frame = load(tmp_path, text.encode(encoding))

    expected = pd.DataFrame(
        [(name, str(day), cents / 100) for name, day, cents in rows], columns=["name", "day", "cost"]
    )
    pd.testing.assert_frame_equal(frame, expected, rtol=1e-12)
    assert card.ambiguities == ()
