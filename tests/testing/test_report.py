"""Homework: verdicts, what is revealed, and how a report looks."""

import json
import subprocess
import sys
from xml.etree import ElementTree

import pytest

import micrograd_cn as mg
from micrograd_cn.testing import assert_gradients, check_gradients

UNIT = "s = w*x + b; y = σ(s); L = ½(y - t)²"
ANSWERS = {"y": "3(y - t)", "s": "dy*y(1-y)", "t": "t - y", "w": "ds*", "x": " ", "z": "1"}


def homework(**options):
    return check_gradients(UNIT, ANSWERS, required=["w", "dL/db"], **{"lang": "en"} | options)


def test_each_claim_gets_a_verdict_as_plain_data():
    data = json.loads(json.dumps(homework().to_dict()))
    assert data["ok"] is False
    assert {claim["name"]: claim["verdict"] for claim in data["claims"]} == {
        "y": "wrong",
        "s": "follows",
        "t": "right",
        "w": "unreadable",
        "z": "unreadable",
        "x": "missing",
        "b": "missing",
    }


def test_a_blank_sheet_is_all_missing():
    assert check_gradients(UNIT, {}, required="w").verdicts == {"w": "missing"}
    assert check_gradients(UNIT, required=["w"]).verdicts == {"w": "missing"}


@pytest.mark.parametrize(
    ("reveal", "told"), [("verdict", [0, 0, 0]), ("hint", [1, 0, 0]), ("answer", [1, 1, 1])]
)
def test_what_is_not_revealed_is_nowhere_in_the_report(reveal, told):
    report, answer = homework(reveal=reveal), f"{homework().findings[0].engine:.6g}"[:-1]
    for shown in (str(report), report._repr_html_(), str(report.to_dict()), repr(report.findings)):
        assert [secret in shown for secret in ("factor", "3 times", answer)] == told


@pytest.mark.parametrize(
    "claim",
    [
        "__import__('pathlib').Path('ran').touch()",
        "[open('ran', 'w')]",
        "dx",
        "dL/dq",
        "(" * 9999,
        "x" * 10_000_000,
        {"a": 1},
        [[1], [2, 3]],
        lambda nope: 1,
        lambda x: x.nope,
        lambda x: None,
    ],
    ids=lambda claim: str(claim)[:9],
)
def test_an_answer_that_cannot_be_read_is_unreadable_and_never_run(claim, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    report = check_gradients("q = x; sin(q)", {"x": claim})
    assert report.verdicts == {"x": "unreadable"}
    assert len(str(report)) < 500
    assert not [*tmp_path.iterdir()]


@pytest.mark.parametrize("claim", [float("nan"), float("inf"), "1/0", "1e308*10 - 1e308*10"])
@pytest.mark.parametrize("function", ["x^2", "relu(x)", "σ(900x)"])
def test_an_answer_that_is_no_number_never_passes(function, claim):
    assert not check_gradients(function, {"x": claim})
    assert not check_gradients(function, {"x": claim}, at={"x": 0.01})


def test_the_report_speaks_chinese():
    text = str(homework(lang="zh"))
    assert all(word in text for word in ("你的结果", "常数因子", "连带错误", "未作答", "源于 y"))
    mg.set_language("zh")
    try:
        with pytest.raises(AssertionError, match="漏掉了路径"):
            assert_gradients("x*y + x", {"x": "y"})
    finally:
        mg.set_language(None)


def test_a_students_text_stays_text_in_jupyter():
    report = check_gradients("x", {"<b>x": 1, "x": "<img src=a>&"}, required="x")
    page = ElementTree.fromstring(report._repr_html_())
    assert not page.findall(".//img")
    assert "<img src=a>&" in "".join(page.itertext())


def test_a_pytest_failure_is_a_short_table_without_our_frames(tmp_path):
    (tmp_path / "test_homework.py").write_text(
        "from micrograd_cn.testing import assert_gradients\n"
        "def test_it(): assert_gradients('x*y + x', {'x': 'y'}, {'x': 2, 'y': 3}, lang='en')\n"
    )
    command = [sys.executable, "-X", "utf8", "-m", "pytest", "-q", "--disable-plugin-autoload"]
    output = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8").stdout
    assert "name  verdict  yours  engine  point     cause" in output
    assert "x     wrong    3      4       x=2, y=3  missing-path" in output
    assert "__init__.py" not in output
