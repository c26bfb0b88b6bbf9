"""Writes a file, describes it, and runs its load code the way a notebook cell would."""

from dsagent_jupyter.data.files import describe_file


def run(card):
    namespace = {}
    exec(card.load_code, namespace)
    return namespace


def write(folder, content, name="table.csv"):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def load(folder, content, name="table.csv"):
    return load_path(write(folder, content, name))


def load_path(path):
    card = describe_file(path)
    return card, run(card)["df"]
