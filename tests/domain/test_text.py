import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from dsagent_jupyter.domain.plan import Plan
from dsagent_jupyter.domain.text import as_shown, clip, fenced


@given(st.text(min_size=100, max_size=400), st.integers(0, 500))
def test_clip_keeps_head_and_tail_within_the_limit(text, limit):
    clipped = clip(text, limit)
    assert len(clipped) <= limit
    if limit >= 60:
        assert clipped[:10] == text[:10] and clipped[-10:] == text[-10:]


@given(st.text("`~ax \n<"))
def test_fenced_code_cannot_leave_its_block(code):
    (block,) = MarkdownIt().parse(fenced(code))
    assert (block.type, block.content) == ("fence", code + "\n")


def test_text_is_read_as_a_terminal_shows_it():
    assert as_shown("\x1b[31mred\x1b[0m\r\n 1%\r50%\r100%\r") == "red\n100%"


STEPS = st.fixed_dictionaries(
    {"title": st.text(min_size=1).filter(str.split), "status": st.sampled_from(["pending", "done", "skipped"])}
)


@given(st.lists(STEPS, min_size=1, max_size=12))
def test_a_plan_survives_the_editor(steps):
    plan = Plan.from_json(steps)
    assert Plan.from_text(plan.raw_text) == plan


@pytest.mark.parametrize("text", ["1. [ ] Load\n2. [X] 3.5 is the cut", "\n- Load\r\n\r\n* [x] 3.5 is the cut\n"])
def test_plans_as_people_type_them(text):
    assert Plan.from_text(text).raw_text == "1. [ ] Load\n2. [x] 3.5 is the cut"
