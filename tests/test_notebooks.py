"""Every lesson runs, prints what it has stored, and has exercises that its solutions solve."""

import ast
import copy
import json
import re
from pathlib import Path

import pytest

from tests.browser import unavailable

FOLDER = Path(__file__).parents[1] / "notebooks"
LESSONS = sorted(FOLDER.glob("*.ipynb"))
each_lesson = pytest.mark.parametrize("path", LESSONS, ids=lambda path: path.stem)

# The solution gets a copy of the names, so that later cells run as they do without it.
MARKING = """
assert not eval({check!r}), "the exercise passes unanswered"
_solved = dict(globals())
exec({solution!r}, _solved)
assert (_report := eval({check!r}, _solved)), _report
"""


def cells_of(path):
    return json.loads(path.read_text("utf-8"))["cells"]


def tags(cell):
    return set(cell["metadata"].get("tags", []))


def marking(exercise, folded):
    """Code that runs an exercise's last line before and after the solution."""
    assert folded.startswith("<details>")
    [solution] = re.findall(r"```python\n(.*?)```", folded, re.DOTALL)
    return MARKING.format(check=ast.unparse(ast.parse(exercise).body[-1]), solution=solution)


def words(cell):
    """What a cell prints and returns, apart from its pictures."""
    found = []
    for output in cell.outputs:
        if output.output_type == "stream":
            found.append(output.text)
        elif not any(kind.startswith(("image/", "application/")) for kind in output.data):
            found.append(output.data["text/plain"])
    return "".join(found)


@each_lesson
def test_a_lesson_runs_as_stored_and_only_solved_exercises_pass(path, tmp_path):
    try:
        import ipykernel  # noqa: F401
        import nbclient
        import nbformat
        import sklearn  # noqa: F401
    except ImportError as error:
        unavailable(f"{error.name} is not installed: it comes with the notebooks extra")
    stored = nbformat.read(path, 4)
    nbformat.validate(stored)
    fresh = copy.deepcopy(stored)
    cells, fresh.cells = fresh.cells, []
    for index, cell in enumerate(cells):
        fresh.cells.append(cell)
        if "exercise" in tags(cell):
            code = marking(cell.source, cells[index + 1].source)
            fresh.cells.append(nbformat.v4.new_code_cell(code))

    nbclient.NotebookClient(
        fresh, timeout=300, resources={"metadata": {"path": tmp_path}}
    ).execute()

    assert not list(tmp_path.iterdir())
    for before, after in zip(stored.cells, cells, strict=True):
        if before.cell_type == "code" and not tags(before) & {"varies", "timing"}:
            for cell in (before, after):  # such as matplotlib's note that it is listing fonts
                cell.outputs = [x for x in cell.outputs if x.get("name") != "stderr"]
            assert words(after) == words(before), "run notebooks/refresh.py, and check the text"


@each_lesson
def test_a_lesson_is_in_chinese_then_english(path):
    for cell in cells_of(path):
        if cell["cell_type"] == "markdown":
            text = "".join(cell["source"])
            prose = re.sub(r"```.*?```|\$\$.*?\$\$|(?m:^[#|<][^\n]*)", "", text, flags=re.DOTALL)
            chinese = [bool(re.search("[一-鿿]", part)) for part in prose.split("\n") if part]
            assert chinese[0] and not chinese[-1], text
            assert chinese == sorted(chinese, reverse=True), text
            for link in re.findall(r"\]\((.*?)\)", text):
                assert (FOLDER / link).is_file()


@each_lesson
def test_a_lesson_stores_pictures_and_nothing_of_the_machine(path):
    cells = cells_of(path)
    outputs = [output for cell in cells for output in cell.get("outputs", [])]
    kinds = {kind for output in outputs for kind in output.get("data", {})}
    assert "image/png" in kinds
    assert kinds <= {"image/png", "text/plain", "text/html", "text/latex"}
    assert not any(output.get("name") == "stderr" for output in outputs)
    assert not any(cell["outputs"] for cell in cells if "timing" in tags(cell))
    assert all(set(cell["metadata"]) <= {"tags"} for cell in cells)


@each_lesson
def test_each_solution_follows_an_exercise_and_the_checker_gives_only_hints(path):
    cells = cells_of(path)
    sources = ["".join(cell["source"]) for cell in cells]
    exercises = [i for i, cell in enumerate(cells) if "exercise" in tags(cell)]
    assert exercises == [i - 1 for i, text in enumerate(sources) if "<details>" in text]
    checked = [sources[i] for i in exercises if "check_gradients(" in sources[i]]
    assert checked
    assert all('reveal="hint"' in source for source in checked)


def test_the_course_is_eight_small_files():
    assert len(LESSONS) == 8
    assert sum(path.stat().st_size for path in LESSONS) < 1_500_000
