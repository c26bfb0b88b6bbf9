"""A library may drop any of its private names. That must cost the one feature that needs it, and never the truth."""

import re

import pandas as pd
import pytest
from pandas.core.groupby import grouper, ops
from pandas.core.reshape import merge
from sklearn.utils import _available_if

from dsagent_jupyter.domain.cells import NotebookCell
from dsagent_jupyter.kernels.checks import pandas_private
from dsagent_jupyter.kernels.state import savers

from ..support.hiding import hidden
from ..support.kernels import ROOT, Kernel
from ..support.screen import Screen
from ..support.scripted import ScriptedModel, run, say

SETUP = f"""
import asyncio, ipywidgets, runpy
hidden = runpy.run_path({str(ROOT / "tests/support/hiding.py")!r})["hidden"]
shell = get_ipython(); kernel = shell.kernel; a_comm = ipywidgets.Button().comm
"""


class Kernels:
    """One kernel serves all cases, with a new conversation for each."""

    def __init__(self, folder, model):
        self.kernel, self.model = Kernel("latest", folder), model
        assert self.kernel.run(SETUP).ok and self.kernel.run("%load_ext dsagent_jupyter").ok

    def steps(self):
        notebook = Screen(self.kernel, "xs = [1]", "%%agent\nGo.")
        shows = "print('out' * 2); display('shown' * 2); 'last' * 2"
        waits = "import asyncio; await asyncio.sleep(0); print('woke' * 2)\n'hushed' * 2;"
        self.model.script(run(shows) + run(waits), run("xs.append(2); 1 / 0"), say("Done."))
        assert notebook.run_all(), notebook.cells[1].output
        shown, waited, failed = self.model.requests[-1].results
        assert notebook.sources[-1] == "Done." and "ZeroDivisionError" in failed and notebook.value("xs") == "[1]"
        return {
            "prints": "outout" in shown and "shownshown" in shown,
            "last value": "lastlast" in shown,
            "await": "wokewoke" in waited,
            "semicolon": "hushed" not in waited,
            "output in its own cell": "outout" not in notebook.cells[1].output and "outout" in notebook.cells[2].output,
        }

    def inline(self):
        self.model.script(run("1 / 0"), run("print('out' * 2)"), say("Done."))
        cell = self.kernel.run("%%agent --again\nGo.")
        assert cell.ok and "outout" in self.model.requests[-1].last and "Done." in cell.text
        return {"a mended error fails no runner": not cell.of_type("error")}

    def gate(self):
        """Approves by the button if there is one, and else by typing."""
        client, button, is_typed = self.kernel.client, None, False
        self.model.script(run("print('out' * 2)"), say("Done."), say("Done."))
        request = self.kernel.start("%%agent --again --hitl full\nGo.", True, "cell")
        while not client.shell_channel.msg_ready():
            if client.stdin_channel.msg_ready():
                is_typed = bool(client.get_stdin_msg())
                client.input("a")
            if client.iopub_channel.socket.poll(10):
                content = client.get_iopub_msg()["content"]
                data = content.get("data", {})
                button = content["comm_id"] if data.get("state", {}).get("description") == "Approve" else button
                if button and "application/vnd.jupyter.widget-view+json" in data:
                    click = {"comm_id": button, "data": {"method": "custom", "content": {"event": "click"}}}
                    client.shell_channel.send(client.session.msg("comm_msg", click))
        reply = client.get_shell_msg()
        assert (reply["parent_header"]["msg_id"], reply["content"]["status"]) == (request, "ok")
        assert "outout" in self.model.requests[-1].last
        return {"buttons": not is_typed}

    def loading(self):
        assert self.kernel.run("%reload_ext dsagent_jupyter").ok and self.inline()
        return {"a command that ends in ?": "Remembered" in self.kernel.run("%agent remember is it so?").text}

    def panel(self):
        notebook = Screen(self.kernel, "%%agent\nGo.")
        assert self.kernel.run("%reload_ext dsagent_jupyter").ok
        self.model.script(run("print('out' * 2)"), say("Done."))
        assert notebook.run_all() and "outout" in self.model.requests[-1].last
        return {"the lab extension": notebook.sources[-1] == "Done."}


JUPYTER = [
    ("kernel._parent_ident", "steps", None),
    ("kernel._associate_new_top_level_threads_with", "steps", None),
    ("kernel._publish_status", "steps", None),
    ("kernel._publish_status", "gate", "buttons"),
    ("kernel.shell_stream", "gate", "buttons"),
    ("kernel.shell_stream._recv_callback", "gate", "buttons"),
    ("a_comm._msg_callback", "gate", None),
    ("shell.displayhook.exec_result", "steps", None),
    ("shell.displayhook.write_format_data", "steps", "last value"),
    ("shell.displayhook.write_output_prompt", "steps", None),
    ("shell.displayhook.finish_displayhook", "steps", None),
    ("shell.displayhook.prompt_count", "steps", None),
    ("shell.displayhook.quiet", "steps", None),
    ("shell.displayhook.semicolon_at_end_of_expression", "steps", None),
    ("shell._showtraceback", "inline", "a mended error fails no runner"),
    ("shell._call_pdb", "inline", None),
    ("shell.ask_exit", "inline", None),
    ("sys.stdout._fid", "inline", None),
    ("sys.stdout._rotate_buffers", "inline", None),
    ("sys.stdout._buffers", "inline", None),
    ("asyncio.tasks._leave_task", "steps", "await"),
    ("asyncio.tasks._enter_task", "steps", "await"),
    ("asyncio._get_running_loop", "steps", "await"),
    ("asyncio._set_running_loop", "steps", "await"),
    ("shell.input_transformer_manager.token_transformers", "loading", "a command that ends in ?"),
    ("kernel.control_handlers", "panel", "the lab extension"),
]


@pytest.fixture(scope="module")
def one_kernel(tmp_path_factory):
    folder, model = tmp_path_factory.mktemp("hooks"), ScriptedModel()
    with pytest.MonkeyPatch.context() as patch:
        for name, value in {"MODEL": "scripted", "BASE_URL": model.url, "HOME": str(folder / "home")}.items():
            patch.setenv(f"DSAGENT_{name}", value)
        user = Kernels(folder, model)
    yield user
    user.kernel.close()
    model.close()


@pytest.mark.parametrize(("hook", "work", "lost"), JUPYTER)
def test_without_a_hook_of_jupyter(one_kernel, hook, work, lost):
    owner, _, name = hook.rpartition(".")
    kernel = one_kernel.kernel
    assert kernel.run(f"import sys; _hiding = hidden({owner}, {name!r}); _hider = _hiding.__enter__()").ok
    try:
        features = getattr(one_kernel, work)()
    finally:
        looks = kernel.run("_hiding.__exit__(None, None, None); _hider.looks").text
    assert int(looks) and [feature for feature, works in features.items() if not works] == [lost] * bool(lost)


FRAME = """
import pandas as pd
df = pd.DataFrame({'k': [1, 1, None], 'n': pd.array([1, 2, 3]), 's': list('abc'), 't': pd.date_range('2020', periods=3)})
column = df['n'].copy()
"""
CHANGES = "df.loc[0, 'n'] = 7", "df.loc[0, 's'] = 'z'", "df.loc[0, 't'] = df.t[2]", "column[0] = 7", "column[0] = None"
CHECKED = {
    "join": "df.merge(df, on='k')",
    "grouping": "df.groupby('k').size()",
    "coercion": "pd.to_numeric(df.s, errors='coerce')",
}
PANDAS = [
    (pd.DataFrame, "_mgr", "checkpoint"),
    (pd.DataFrame, "_accessors", "checkpoint"),
    (pd.DataFrame, "_update_inplace", "checkpoint"),
    (pd.DataFrame, "_iter_column_arrays", None),
    (pd.Series, "_values", None),
    (pd.arrays.ArrowStringArray, "_pa_array", None),
    (pd.arrays.DatetimeArray, "_ndarray", None),
    (pd.arrays.IntegerArray, "_data", None),
    (pd.arrays.IntegerArray, "_mask", None),
    (pd.api.typing.DataFrameGroupBy, "_grouper", "grouping"),
    (ops.BaseGrouper, "groupings", "grouping"),
    (grouper.Grouping, "grouping_vector", "grouping"),
    (merge, "_MergeOperation", "join"),
    (merge._MergeOperation, "_reindex_and_concat", "join"),
    (merge._MergeOperation, "orig_left", "join"),
]


@pytest.fixture
def untapped(monkeypatch):
    """As in a new kernel, where nothing is known of pandas yet."""
    monkeypatch.setattr(pandas_private.TAPS, "_taps", {})
    savers.saver_of.cache_clear()
    yield
    savers.saver_of.cache_clear()


@pytest.mark.parametrize(("owner", "name", "lost"), PANDAS, ids=[name for _, name, _ in PANDAS])
def test_without_a_hook_of_pandas(untapped, agent, model, owner, name, lost):
    with hidden(owner, name) as hider:
        agent.user_runs(FRAME, "load")
        frame, before = agent["df"], agent["df"].copy(deep=True)
        model.script(*map(run, [*CHECKED.values(), "df.loc[1, 'n'] = 9; 1 / 0"]), say("Done."))
        turn = agent.ask()
        features = {check: bool(result.findings) for check, result in zip(CHECKED, turn.results, strict=False)}
        features["checkpoint"] = agent["df"] is frame  # Without one, its cell runs again.
        assert turn.success and agent["df"].equals(before)
        for change in CHANGES:
            cells = [NotebookCell("load", "code", FRAME), NotebookCell("show", "code", "print(df, column)")]
            for cell in (*cells, NotebookCell("change", "code", change)):
                assert agent.user_runs(cell.source, cell.id).success
            stale = agent.kernel.recorder.stale([cells[0], NotebookCell("change", "code", change), cells[1]])
            assert "show" in [item.cell for item in stale], change
    assert hider.looks and [feature for feature, works in features.items() if not works] == [lost] * bool(lost)


def test_without_the_hook_of_scikit_learn_only_a_pipeline_goes_unchecked(untapped, agent):
    agent.user_runs(
        "import numpy as np; from sklearn import pipeline, tree\n"
        "X = np.random.default_rng(0).normal(size=(99, 2)); y = X[:, 0] * X[:, 1] > 0"
    )
    models = "tree.DecisionTreeClassifier()", "pipeline.make_pipeline(tree.DecisionTreeClassifier())"
    with hidden(_available_if._AvailableIfDescriptor, "fn") as hider:
        results = [agent.step(f"{each}.fit(X, y).score(X, y)") for each in models]
    assert hider.looks and [(result.output, bool(result.findings)) for result in results] == [
        ("1.0", True),
        ("1.0", False),
    ]


OF_OTHER_LIBRARIES = {
    *("_getframe", "_current_frames", "_exit", "_bootstrap", "_libs"),
    *("_plan", "_schema", "_active_spark_context", "_default_session"),
}


def test_private_names_stay_in_their_modules():
    sources = {path: path.read_text() for path in (ROOT / "dsagent_jupyter").rglob("*.py")}
    others = "\n".join(text for path, text in sources.items() if "_private" not in str(path.relative_to(ROOT)))
    own = set(re.findall(r"(?:self\.|cls\.|def )(_\w+)", others))
    used = set(re.findall(r"""(?:[\w)\]]\.|[st]attr\(.*, ")(_[a-z]\w+)""", others))
    assert used - own <= OF_OTHER_LIBRARIES
