"""`jupyter dsagent`."""

import argparse
import sys
from contextlib import closing, redirect_stdout
from importlib.util import find_spec
from pathlib import Path

from .. import __version__
from ..api.planner import PlannerAgent
from ..api.progress import Progress
from ..domain.text import as_shown
from ..errors import AgentError
from ..runtime import doctor
from ..runtime.fresh_kernel import managed_kernel
from ..runtime.reproducing.report import report_file
from ..runtime.session import Session
from .widgets import gate_prompt

INTERRUPTED = 130


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="jupyter dsagent", description="A data-science agent that writes notebooks.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True)
    run = commands.add_parser("run", help="do one task, print the answer and write a notebook")
    run.add_argument("task", metavar="TASK")
    run.add_argument("--data", metavar="PATH", help="a file or folder; the agent works on a copy")
    run.add_argument("--output", metavar="NOTEBOOK", help="where to write the notebook (default: in the run's folder)")
    run.add_argument("--model", help="provider/model, or local")
    run.add_argument("--workspace", default="./workspace", help="where runs are kept (default: %(default)s)")
    run.add_argument("--allow-risky", action="store_true", help="delete, overwrite, install or upload without asking")
    serve = commands.add_parser("serve", help="serve a chat agent over HTTP, with a chat page")
    serve.add_argument("--port", type=int, metavar="N", help="default: 8010; 0 takes any free one")
    serve.add_argument("--host", help="default: 127.0.0.1")
    serve.add_argument("--config", metavar="YAML", help="the agent's name, prompt, model and tools")
    serve.add_argument("--toolkit", metavar="PACKAGE", help="a folder whose __init__.py has TOOLKIT_REGISTRY")
    serve.add_argument("--model", help="provider/model, or local")
    serve.add_argument("--no-web", action="store_true", help="leave out the chat page")
    report = commands.add_parser("report", help="write a notebook as one HTML page for people who do not read code")
    report.add_argument("notebook", metavar="NOTEBOOK", type=Path)
    report.add_argument("--output", metavar="PATH", type=Path, help="default: the notebook's name with .html")
    report.add_argument(
        "--execute", action="store_true", help="run the notebook in a fresh kernel first, with no model"
    )
    mcp = commands.add_parser("mcp", help="let another agent work in a running notebook, as an MCP server on stdio")
    target = mcp.add_mutually_exclusive_group()
    target.add_argument("--notebook", metavar="PATH", help="default: the only running one")
    target.add_argument("--kernel", metavar="CONNECTION_FILE", help="any running Python kernel")
    commands.add_parser("doctor", help="check the installation, the lab extension and the model")
    options = parser.parse_args(argv)
    try:
        handlers = {"run": _run, "serve": _serve, "report": _report, "mcp": _mcp, "doctor": _doctor}
        return handlers[options.command](options)
    except AgentError as error:
        print(error, file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return INTERRUPTED


def _run(options: argparse.Namespace) -> int:
    agent = PlannerAgent(
        options.model,
        data=options.data,
        workspace=options.workspace,
        notebook=options.output,
        allow_risky=options.allow_risky,
        verbose=False,
    )
    agent.views.append(Progress(sys.stderr, shows_ending=False))
    try:
        with agent:
            for event in agent.run_stream(options.task):
                if event.gate and sys.stdin.isatty():
                    with redirect_stdout(sys.stderr):
                        if decision := gate_prompt.ask(event.gate):
                            agent.decide(decision)
    finally:
        if agent.notebook_path and agent.notebook_path.exists():
            print(f"Notebook: {agent.notebook_path}", file=sys.stderr)
    result = agent.get_result()
    print(
        as_shown(result.answer if result.success else result.error or ""),
        file=sys.stdout if result.success else sys.stderr,
    )
    return 0 if result.success and result.notebook_path else 1


def _serve(options: argparse.Namespace) -> int:
    from ..servers.http.server import AgentHTTPServer

    server = AgentHTTPServer(options.config, options.toolkit, enable_web=not options.no_web)
    server.agent.model = options.model or server.agent.model
    server.run(options.host, options.port)
    return 0


def _report(options: argparse.Namespace) -> int:
    print(report_file(options.notebook, options.output, options.execute))
    return 0


def _mcp(options: argparse.Namespace) -> int:
    if find_spec("mcp") is None:
        raise AgentError("This needs the MCP SDK; install dsagent-jupyter with its `mcp` extra.")
    from ..servers.mcp.server import serve

    serve(options.notebook, options.kernel)
    return 0


def _doctor(_: argparse.Namespace) -> int:
    progress, is_well = Progress(sys.stderr), True
    with closing(managed_kernel(Path.cwd())) as kernel, closing((session := Session(kernel)).toolbox):
        for finding in doctor.examine(session, progress, with_server=True):
            print(finding, flush=True)
            is_well &= finding.ok
    return 0 if is_well else 1
