from types import SimpleNamespace

from hypothesis import given
from hypothesis import strategies as st

from dsagent_jupyter.kernels.state.namespace import SHELF, Namespace

NAMES = st.sampled_from(["a", "b", "c", "_own", "In", "_", "_1", "_i1", "_i2", "_2", "_i3", "_i4", "_ii", SHELF])


@given(st.lists(st.tuples(st.sampled_from(["bind", "hide", "delete"]), NAMES, st.booleans()), max_size=60))
def test_the_bindings_are_the_names_that_it_contains_whatever_came_and_went(moves):
    shell = SimpleNamespace(user_ns={}, user_ns_hidden={})
    namespace, values = Namespace(shell), shell.user_ns
    for move, name, looks in [*moves, ("bind", "last", True)]:
        if move == "delete":
            values.pop(name, None)
        else:
            values["".join(name) if name[-1].isdigit() else name] = object()  # IPython makes these names anew.
            shell.user_ns_hidden |= {name: values[name]} if move == "hide" else {}
        if looks:
            expected = [(name, value) for name, value in values.items() if name in namespace]
            assert list(namespace.bindings().items()) == expected
            assert list(namespace.variables()) == [name for name, _ in expected if not name.startswith("_")]
