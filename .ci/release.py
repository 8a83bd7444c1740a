"""Install the committed package as a stranger would, and use it.

python .ci/release.py wheel git bare lowest

Each way gets a new environment outside the checkout, in a folder with a space and Chinese in its
name, with no Graphviz on PATH and a console that is not UTF-8.
"""

import os
import re
import subprocess
import sys
import tempfile
import tomllib
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
NEURON = ["1/(1+exp(-(w0*x0+w1*x1+w2)))", "w0=2", "x0=-1", "w1=-3", "x1=-2", "w2=-3"]

ENGINE = """
import pathlib
import micrograd_cn as mg
from micrograd_cn import nn
assert pathlib.Path(mg.__file__).with_name("py.typed").exists()
model = nn.MLP(2, [8, 2], activation="tanh", seed=0)
optimizer = nn.SGD(model.parameters(), lr=0.1)
before = nn.cross_entropy(model([1, 0]), 1)
before.backward()
optimizer.step()
assert nn.cross_entropy(model([1, 0]), 1) < before
"""

TRAINING = """
X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], ["否", "是", "是", "否"]
history = nn.fit(model, X, y, "cross_entropy", epochs=500, compiled=True)
history.plot("损失.png", lang="zh")
nn.save(model, "模型.safetensors")
assert nn.load("模型.safetensors").classify(X).tolist() == y
print(history, model)
"""


def lowest_versions() -> list[str]:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    return [re.sub(r">=([^,]*).*", r"==\1", wanted) for wanted in project["dependencies"]]


def try_out(way: str, folder: Path) -> None:
    venv.create(folder / "env", with_pip=True)
    programs = folder / "env" / ("Scripts" if os.name == "nt" else "bin")

    def pip(*args: object) -> None:
        subprocess.run([programs / "python", "-m", "pip", "-q", *map(str, args)], check=True)

    def use(program: str, *args: str) -> str:
        console = {**os.environ, "PATH": str(programs), "PYTHONIOENCODING": "gbk"}
        done = subprocess.run(
            [programs / program, *args], cwd=folder, env=console, capture_output=True
        )
        assert (done.returncode, done.stderr) == (0, b""), done.stderr.decode("gbk", "replace")
        return done.stdout.decode("gbk")

    if way == "git":
        pip("install", f"git+{ROOT.as_uri()}")
    else:
        pip("wheel", "--no-deps", "-w", folder, ROOT)
        [wheel] = folder.glob("*.whl")
        more = {
            "wheel": [],
            "bare": ["--no-deps"],
            "lowest": [f"{wheel}[test]", *lowest_versions()],
        }
        pip("install", wheel, *more[way])
    (folder / "main.py").write_text(ENGINE if way == "bare" else ENGINE + TRAINING, "utf-8")
    use("python", "main.py")
    if way != "bare":
        table = use("micrograd-cn", "grad", *NEURON, "--lang=zh", "-o", "图.png", "-o", "回放.html")
        assert "梯度" in table and "0.39" in table, table
        assert (folder / "图.png").read_bytes().startswith(b"\x89PNG")
        assert "<script" in (folder / "回放.html").read_text("utf-8")
    if way == "lowest":
        optional = {**os.environ, "MICROGRAD_CN_REQUIRE_BROWSER": "0"}
        subprocess.run(
            [programs / "python", "-m", "pytest", "-q"], cwd=ROOT, env=optional, check=True
        )


if __name__ == "__main__":
    for way in sys.argv[1:]:
        with tempfile.TemporaryDirectory(prefix="我的 作业") as name:
            try_out(way, Path(name))
        print(f"{way}: works")
