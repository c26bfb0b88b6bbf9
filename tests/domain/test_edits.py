from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st

from dsagent_jupyter.agent.editing.proposal import Edit, Mistake, Proposal
from dsagent_jupyter.domain.cells import NotebookCell
from dsagent_jupyter.domain.edits import TOP, accepted, applied
from dsagent_jupyter.trust.sharing import Sharing

CELLS = [NotebookCell(name, "code", f"{name} = 0") for name in "abcd"]
NAMES = st.sampled_from("abcdxy")
EDITS = st.builds(
    Edit,
    op=st.sampled_from(["replace", "insert", "move", "delete"]),
    cell=NAMES,
    after=NAMES | st.just("top"),
    source=st.sampled_from(["p = 1", "q = 2"]),
)


@given(st.lists(EDITS, max_size=8), st.sets(st.integers(0, 7)))
def test_any_accepted_part_of_a_proposal_can_be_made_and_taken_back(asked, declined):
    proposal = Proposal(CELLS, Sharing(True), "d")
    for edit in asked:
        try:
            proposal.add(edit)
        except Mistake:
            continue
    now, made = CELLS, []
    for change in accepted(proposal.changes, declined):
        ids, sources = [cell.id for cell in now], {cell.id: cell.source for cell in now}
        assert change.op not in ("insert", "move") or change.below in (TOP, *ids)
        assert change.op not in ("replace", "delete") or sources[change.cell] == change.before
        made.append(replace(change, was_below=[TOP, *ids][ids.index(change.cell)] if change.cell in ids else TOP))
        now = applied(now, [change])
    assert applied(now, [change.inverse for change in reversed(made)]) == CELLS
