import threading

import psutil

from dsagent_jupyter.private_files import write_atomically


def test_a_file_that_keeps_its_start_is_whole_and_nothing_stays_open(tmp_path):
    path = tmp_path / "notebook.ipynb"
    write_atomically(path, "start;")
    with path.open() as reader:
        for number in range(50):
            write_atomically(path, f"end {number}", after=len("start;"))
        assert reader.read() == "start;"
    for thread in threading.enumerate():
        if thread.name == "dsagent-close":
            thread.join()
    assert path.read_text() == "start;end 49"
    assert list(tmp_path.iterdir()) == [path]
    assert [file.path for file in psutil.Process().open_files() if str(tmp_path) in file.path] == []
