import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dsagent_jupyter.agent.memory import keywords
from dsagent_jupyter.store import daily, journal
from dsagent_jupyter.store.conversations import ConversationStore
from dsagent_jupyter.store.journal import Journal
from dsagent_jupyter.store.streams import Stream

TEXTS = [
    "Revenue excludes refunds.",
    "The revenue report is due on Friday.",
    "We write C++ here, and mail ana@example.org about v1.2.",
    "The C# port is v2.1.",
    "收入不包括退款。猫",
    "東京で会議があります",
    "서울에서 회의를 합니다",
    "Zoë's café opens in Köln 🎉",
    "किताब मेज़ पर है",
]


@pytest.fixture
def book(home):
    return Journal(home)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("What did we say about a refund in the revenue?", [0, 1]),
        ("c++", [2]),
        ("C#", [3]),
        ("ana@example.org", [2]),
        ("v1.2", [2]),
        ('"refunds" OR NEAR(* terms:', [0]),
        ("收入包括退款吗？", [4]),
        ("猫", [4]),
        ("会議", [5]),
        ("서울", [6]),
        ("CAFE koln", [7]),
        ("🎉", [7]),
        ("किताब", [8]),
        ("北京", []),
        ("?!*", []),
        ("What is the weather?", []),
    ],
)
def test_keywords(book, query, expected):
    for text in TEXTS:
        book.add("project", "fact", text)
    assert [entry.text for entry in book.search("project", query)] == [TEXTS[n] for n in expected]


def test_keys_kinds_and_days_are_kept_apart(book):
    old = book.add("a", "fact", "tea is green", "2026-01-01")
    note = book.add("a", "note", "tea was sold", "2026-01-02")
    other = book.add("b", "fact", "tea is black", "2026-01-01")
    for query in ("", "tea"):
        assert [entry.id for entry in book.search("a", query)] == [note.id, old.id]
        assert [entry.id for entry in book.search("a", query, kind="fact")] == [old.id]
        assert [entry.id for entry in book.search("a", query, day="2026-01-02")] == [note.id]
        assert book.search("", query) == []
    assert [entry.matched for entry in book.search("a", "Is the tea green?")] == [1, 0.5]
    assert book.delete([other.id, old.id], key="a") == 1 and book.clear("a", "fact") == 0 and book.clear("a") == 1
    assert book.search("a", "tea") == [] and book.search("b") == [other]


def test_what_is_deleted_leaves_the_file(book, home):
    book.add("a", "fact", "kept")
    book.delete([book.add("a", "fact", "zanzibar").id])
    assert not any(b"zanzibar" in path.read_bytes() for path in home.iterdir())


def test_an_old_entry_is_found_behind_many_that_share_its_common_words(book, monkeypatch):
    monkeypatch.setattr(journal, "COMMON", 5)
    for text in ["revenue refunds", "revenue zebra", "zebra", *["revenue", "refunds"] * 6]:
        book.add("a", "note", text)
    assert book.search("a", "refunds revenue")[0].text == "revenue refunds"
    assert book.search("a", "zebra revenue")[0].text == "revenue zebra"


@settings(max_examples=60)
@given(st.text(st.characters(), max_size=30) | st.text("ab收入 \"'*^:(){}-+#_.\0\ud800", max_size=12))
def test_any_text_is_a_query_and_finds_itself(book, text):
    book.clear("a")
    entry = book.add("a", "fact", text)
    wanted = keywords.keywords(text)
    assert set(wanted) <= set(keywords.terms(text)) and not any(re.search(r'^_|[\s"*:()]', term) for term in wanted)
    found = book.search("a", text)
    assert [each.id for each in found] == ([entry.id] if wanted or not text.strip() else [])


def test_an_excerpt_keeps_the_lines_that_matter():
    lines = ["Refunds are excluded.", *(f"Line {n} is idle talk." for n in range(50))]
    text = keywords.excerpt(lines, "What about a refund?", 70)
    assert text.startswith("Refunds are excluded.\n") and text.endswith("49 is idle talk.") and len(text) <= 70


def test_a_summary_replaces_only_what_it_was_written_from(book):
    today = journal.today()
    daily.append(book, "a", "stored", ["kept"], today)
    daily.append(book, "a", "message", ["one", "two"], today)
    assert daily.backlog(book, "a", 3, 100) is None and daily.backlog(book, "a", 2, 4).messages == ("one",)
    backlog = daily.backlog(book, "a", 2, 100)
    daily.append(book, "a", "message", ["three"], today)
    daily.summarise(book, backlog, "first")
    daily.summarise(book, backlog, "late")
    assert [entry.text for entry in book.search("a")] == ["first\nkept\nthree"]
    backlog = daily.backlog(book, "a", 1, 100)
    book.clear("a")
    daily.summarise(book, backlog, "back from the dead")
    assert book.search("a") == []


def restore(home, name):
    home.mkdir()
    with closing(sqlite3.connect(home / "dsagent.db")) as database:
        database.executescript(Path(__file__).with_name(name).read_text(encoding="utf-8"))


def test_a_file_of_format_1_gains_a_journal_and_loses_nothing(book, home):
    def rows():
        with closing(sqlite3.connect(home / "dsagent.db")) as database:
            return [database.execute(f"SELECT * FROM {table}").fetchall() for table in ("conversations", "items")]

    restore(home, "format_1.sql")
    before = rows()
    book.add("a", "fact", "tea")
    assert rows() == before and book.search("a", "tea")
    assert ConversationStore(home).load("f3b7ac9889").conversation.messages[-1].text == "It is 3."


def test_a_file_of_format_2_opens_and_goes_on(book, home):
    restore(home, "format_2.sql")
    assert [entry.text for entry in book.search("/folder", "退款 refund")] == ["Revenue excludes refunds. 不包括退款"]
    assert daily.backlog(book, "helper", 20, 100).messages == ('user "alice": I like tea.',)
    assert "I like tea." in Stream(home / "dsagent.db", "helper").last(5)[0]
