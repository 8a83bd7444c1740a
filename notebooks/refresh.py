"""Run the lessons again, and store their outputs small and ready for GitHub.

    python notebooks/refresh.py [LESSON.ipynb ...]

Install PyTorch first, or lesson 8 stores its note that PyTorch is missing. Three cell tags are read
here and in tests/test_notebooks.py:

exercise  Its last line is true once it is solved. The next cell folds the solution in <details>.
varies    What it prints may differ between machines, so it is not compared with what is stored.
timing    Nor is it stored.
"""

import base64
import io
import sys
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from PIL import Image

FOLDER = Path(__file__).parent
COLOURS = 96
SCALE = 1.5  # pixels stored for each pixel shown: the library's pictures are 144 dpi

# A reader may have no Chinese font for an SVG, and has no kernel for a slider.
STILL_PICTURES = """
import graphviz
graphviz.set_jupyter_format("png")
get_ipython().display_formatter.formatters["image/png"].for_type_by_name(
    "micrograd_cn.view.sliders", "Explorer", lambda view: bytes(view.plot.value)
)
%config InlineBackend.print_figure_kwargs = {"dpi": 144}
"""


def shrink(output):
    """Keep only the picture, with few colours. A replay's page and a widget's state go."""
    image = Image.open(io.BytesIO(base64.b64decode(output.data["image/png"]))).convert("RGB")
    file = io.BytesIO()
    image.quantize(COLOURS, Image.Quantize.MAXCOVERAGE).save(file, "png", optimize=True)
    output.data = {"image/png": base64.b64encode(file.getvalue()).decode()}
    output.metadata = {"image/png": {"width": round(image.width / SCALE)}}


def refresh(path):
    lesson = nbformat.read(path, 4)
    metadata = {"kernelspec": lesson.metadata.kernelspec, "language_info": {"name": "python"}}
    client = NotebookClient(lesson, record_timing=False, coalesce_streams=True)
    with client.setup_kernel():
        client.wait_for_reply(client.kc.execute(STILL_PICTURES, silent=True, stop_on_error=False))
        for index, cell in enumerate(lesson.cells):
            client.execute_cell(cell, index)
    for cell in lesson.cells:
        tags = cell.metadata.get("tags", [])
        cell.metadata = {"tags": tags} if tags else {}
        if "timing" in tags:  # true of one machine only
            cell.outputs = []
        for output in cell.get("outputs", []):
            if "image/png" in output.get("data", {}):
                shrink(output)
    lesson.metadata = metadata
    path.write_text(nbformat.writes(lesson) + "\n", encoding="utf-8", newline="\n")
    print(f"{path.name}: {path.stat().st_size // 1000} kB")


if __name__ == "__main__":
    for path in [*map(Path, sys.argv[1:])] or sorted(FOLDER.glob("*.ipynb")):
        refresh(path)
