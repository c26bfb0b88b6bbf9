from ..support.scripted import run, say


def test_of_an_earlier_turn_only_the_steps_that_succeeded_back_a_figure(agent, model):
    model.script(run("print('revenue', 4100.25 * 2); oops"), run("print('cost', 3100.25 * 3)"), say("Seen."))
    agent.ask()
    model.script(*[say("The revenue is 8200.5 and the cost is 9300.75.")] * 2)
    assert agent.ask("Say them.").unverified == ("8200.5",)
