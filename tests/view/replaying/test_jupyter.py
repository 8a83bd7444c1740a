"""A real JupyterLab on loopback: run a notebook, step its replays, save, reopen and export it."""

from tests.browser import browser, lab, page  # noqa: F401

CELLS = [
    """import micrograd_cn as mg
x, y, z = mg.variables(x=-2, y=5, z=-4)
mg.replay((x + y).named("q") * z, lang="en")""",
    'mg.replay(mg.Value(3, label="</script><b>") ** 2, lang="zh")',
    'mg.explore(lambda x: x**2, x=(-4, 4), lang="en")',
    "chain = x\nfor _ in range(12):\n    chain = chain.sin() * 1.5\nmg.draw(chain)",
]


def step_both_replays(tab):
    first, second = (tab.frame_locator("div[class^=replay-] iframe").nth(i) for i in (0, 1))
    first.locator("#next").click()
    tab.keyboard.press("ArrowRight")
    assert first.locator("#said").inner_text() == "3.00 × (−4.00) = −12.00"
    second.locator("#next").wait_for()
    assert second.locator("#count").inner_text() == "0 / 3"
    second.locator("#scrubber").fill("3")
    assert "∂f/∂(</script><b>) = 1.00 × 6.00 = 6.00" in second.locator("#said").inner_text()
    assert first.locator("#count").inner_text() == "2 / 5"


def test_replays_and_sliders_work_in_jupyterlab_and_survive_saving(page, lab, tmp_path):  # noqa: F811
    page.set_default_timeout(90_000)
    page.set_viewport_size({"width": 1200, "height": 3000})
    page.goto(lab(CELLS))
    context = "window.jupyterapp?.shell.currentWidget?.sessionContext"
    page.wait_for_function(f"{context}?.session?.kernel?.connectionStatus === 'connected'")
    page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
    step_both_replays(page)

    page.locator(".noUi-handle").focus()
    page.keyboard.press("End")
    page.get_by_text("∂f/∂x = 8").wait_for()

    picture = page.locator(".jp-RenderedSVG img").bounding_box()
    assert picture["x"] + picture["width"] <= 1200  # a wide graph shrinks, and is not cropped
    page.screenshot(path=tmp_path / "lab.png")

    page.evaluate("jupyterapp.commands.execute('docmanager:save')")
    page.evaluate(f"{context}.shutdown()")  # a replay needs no kernel
    page.reload()
    step_both_replays(page)

    import nbconvert

    exported, _ = nbconvert.HTMLExporter().from_filename(str(tmp_path / "n.ipynb"))
    (tmp_path / "n.html").write_text(exported, "utf-8")
    page.goto((tmp_path / "n.html").as_uri())
    step_both_replays(page)
