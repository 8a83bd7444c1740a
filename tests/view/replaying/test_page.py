"""The saved page, in a real Chromium with the network off."""

import pytest

import micrograd_cn as mg
from tests.browser import browser, page  # noqa: F401
from tests.view.drawing import examples


@pytest.fixture
def show(page, tmp_path):  # noqa: F811
    def show(y, **options):
        mg.replay(y, **{"lang": "en", **options}).save(tmp_path / "replay.html")
        page.goto((tmp_path / "replay.html").as_uri())
        page.wait_for_selector(".node")
        return page

    page.context.set_offline(True)
    yield show
    assert (page.errors, page.refused) == ([], [])


def node(tab, name):
    return tab.get_by_role("button", name=name, exact=True)


def numbers(tab, kind):
    """The values or gradients that can be seen, by the names of their nodes."""
    script = """kind => Object.fromEntries([...document.querySelectorAll(".node")]
        .map(node => [node.ariaLabel, document.getElementById(node.id.replace("part", kind))])
        .filter(([, number]) => getComputedStyle(number).visibility === "visible")
        .map(([name, number]) => [name, number.textContent]))"""
    return {name: read(text) for name, text in tab.evaluate(script, kind).items()}


def read(text):
    return float(text.strip("() ").replace("−", "-"))


def answer(tab, typed):
    tab.keyboard.press("ControlOrMeta+a")
    tab.keyboard.insert_text(typed)
    tab.keyboard.press("Enter")
    return tab.inner_text("#verdict")


def olah():
    a, b = mg.variables(a=2, b=1)
    return ((a + b).named("c") * (b + 1).named("d")).named("e")


@pytest.mark.parametrize("example", [examples.sigmoid_neuron, examples.fan_out, examples.patterns])
def test_each_step_shows_the_engines_numbers(show, example):
    y = example()
    nodes = mg.trace(y)[0]
    for index, each in enumerate(nodes):
        each.label = each.label or f"n{index}"
    tab = show(y, precision=5)
    values, grads = {n.label: n.data for n in nodes if not n.inputs}, {}
    for step in mg.replay(y).steps[1:]:
        tab.click("#next")
        gate = step.gate
        if step.phase == "forward":
            values[gate.label] = gate.data
        elif step.phase == "seed":
            grads[gate.label] = 1
        else:
            shown = tab.locator("#callouts text").all_text_contents()
            for x, local, working in zip(gate.inputs, gate.local_grads, shown, strict=True):
                grads[x.label] = grads.get(x.label, 0) + gate.grad * local
                expected = [gate.grad, local, gate.grad * local, grads[x.label]]
                found = [read(word) for word in working.replace(",", "").split()[::2]]
                assert found == pytest.approx(expected[: max(3, len(found))], abs=1e-5)
        assert numbers(tab, "value") == pytest.approx(values, abs=1e-5)
        assert numbers(tab, "grad") == pytest.approx(grads, abs=1e-5)
    assert grads == pytest.approx({n.label: n.grad for n in nodes})


def test_the_keys_buttons_and_scrubber_go_either_way(show):
    tab = show(olah())
    tab.keyboard.press("End")
    assert numbers(tab, "grad")["b"] == 5
    tab.keyboard.press("ArrowLeft")
    assert (tab.inner_text("#count"), numbers(tab, "grad")["b"]) == ("6 / 7", 3)
    tab.click("#back")
    assert "b" not in numbers(tab, "grad")
    tab.locator("#scrubber").fill("1")
    assert numbers(tab, "value") == {"a": 2, "b": 1, "c": 3}
    tab.keyboard.press("ArrowRight")
    assert tab.inner_text("#said") == "d = 1.00 + 1 = 2.00"


def test_it_plays_and_pauses(show, page):  # noqa: F811
    page.clock.install()
    tab = show(olah())
    tab.clock.pause_at("2099-01-01")
    tab.keyboard.press("Space")
    tab.clock.run_for(1200)
    assert (tab.inner_text("#count"), tab.inner_text("#play")) == ("2 / 7", "Pause")
    tab.click("#play")
    tab.clock.run_for(9000)
    assert tab.inner_text("#count") == "2 / 7"
    tab.click("#play")
    tab.clock.run_for(60_000)
    assert (tab.inner_text("#count"), tab.inner_text("#play")) == ("7 / 7", "Play")


def test_a_node_gives_its_chain_rule_by_click_or_keyboard(show):
    tab = show(olah())
    node(tab, "b").click()
    assert tab.inner_text("#rule").startswith("∂e/∂b = ∂e/∂d · ∂d/∂b + ∂e/∂c · ∂c/∂b = 5.00")
    node(tab, "c").click()
    assert tab.inner_text("#rule").startswith("∂e/∂c = Σ upstream × local = 2.00")
    tab.focus("#theme")
    tab.keyboard.press("Tab")
    tab.keyboard.press("Enter")
    assert tab.inner_text("#rule").startswith("∂e/∂a =")


def test_a_gate_folds_and_unfolds_at_the_same_step(show):
    tab = show(examples.sigmoid_neuron())
    tab.locator("#scrubber").fill("11")  # backward through +1, inside σ
    node(tab, "Fold σ").click()
    assert tab.locator(".node").count() == 10
    assert "∂y/∂s = 1.00 × 0.20 = 0.20" in tab.inner_text("#said")
    tab.keyboard.press("Enter")  # the button keeps the focus
    assert tab.locator(".node").count() == 13
    tab.dblclick("#title0")
    assert tab.locator(".node").count() == 10


def test_a_matrix_shows_its_running_sum(show):
    tab = show(examples.classifier())
    cells = tab.locator(f"#{node(tab, 'W').get_attribute('id').replace('part', 'grad')} text")
    tab.locator("#scrubber").fill("9")  # only the regulariser has sent its 0.2·W so far
    assert cells.all_text_contents()[:2] == ["0.04", "−0.10"]
    tab.keyboard.press("End")
    assert cells.all_text_contents()[:2] == ["−1.96", "−4.10"]


def test_it_zooms_and_pans(show):
    tab = show(examples.sigmoid_neuron())
    before = node(tab, "s").bounding_box()
    for key in "++":
        tab.keyboard.press(key)
    zoomed = node(tab, "s").bounding_box()
    assert zoomed["width"] == pytest.approx(before["width"] * 1.69, rel=0.05)
    tab.mouse.move(500, 200)
    tab.mouse.down()
    tab.mouse.move(450, 200)
    tab.mouse.up()
    tab.keyboard.press("Shift+ArrowRight")
    assert node(tab, "s").bounding_box()["x"] == pytest.approx(zoomed["x"] - 110, abs=1)
    tab.click("#fit")
    assert node(tab, "s").bounding_box() == pytest.approx(before)


def test_practice_hides_each_gradient_until_it_is_typed(show):
    tab = show(olah())
    tab.keyboard.press("End")
    tab.click("#practice")
    assert numbers(tab, "grad") == {"e": 1}
    assert "Check the sign" in answer(tab, "-2")
    assert "That is the upstream gradient" in answer(tab, "1")
    assert "Mul switches" in answer(tab, "7")
    assert "Type a number" in answer(tab, "two")
    tab.locator("#scrubber").fill("7")
    node(tab, "b").click()
    assert numbers(tab, "grad") == {"e": 1}
    assert "5" not in tab.inner_text("#panel") and not tab.locator("#callouts text").count()
    tab.focus("#answer")
    assert [answer(tab, typed) for typed in ("２。０", " 6/2 ")] == ["Right: 2.00", "Right: 3.00"]
    assert numbers(tab, "grad") == {"e": 1, "c": 2, "d": 3}
    tab.keyboard.press("Enter")
    tab.click("#tell")
    assert tab.inner_text("#verdict") == "The answer: 3.00"
    tab.keyboard.press("ArrowRight")
    assert [answer(tab, "2") for _ in "ab"] == ["Right: 2.00"] * 2
    assert "only the last branch" in answer(tab, "2")
    assert answer(tab, "5") == "Right: 5.00"
    assert numbers(tab, "grad")["b"] == 5


def test_practice_accepts_honest_rounding_and_nothing_further_off(show):
    w, x = mg.variables(w=2, x=-1)
    for typed, right in [("0.39", True), ("0.40", True), ("0.3932", True), ("0.38", False)]:
        tab = show(w * x * 0.1966)
        tab.click("#practice")
        answer(tab, "0.2")
        tab.keyboard.press("Enter")
        answer(tab, "−0.2")
        assert answer(tab, typed).startswith("Right") == right


def test_a_label_stays_text(show):
    label = "</script><b>$x&lt;<img src=x onerror=alert(1)>"
    tab = show(mg.gate(label)(lambda x: x.exp())(mg.Value(1, label=label)))
    tab.keyboard.press("End")
    node(tab, f"Fold {label}").click()
    assert label in tab.inner_text("#said")
    assert tab.locator("svg text").all_text_contents().count(label) == 2
    assert not tab.locator("b, img").count()


def test_the_theme_follows_the_reader_unless_it_was_chosen(show, page):  # noqa: F811
    def colours():
        script = "getComputedStyle(document.body).backgroundColor + getComputedStyle(value0).fill"
        return page.evaluate(script)

    dark, light = "rgb(21, 24, 30)rgb(168, 212, 255)", "rgb(255, 255, 255)rgb(10, 69, 149)"
    page.emulate_media(color_scheme="dark")
    show(olah())
    assert colours() == dark
    page.click("#theme")
    assert colours() == light
    show(olah(), theme="light")
    assert colours() == light


def test_on_a_phone_it_is_chinese_legible_and_follows_the_gate(show, page):  # noqa: F811
    page.set_viewport_size({"width": 360, "height": 700})
    tab = show(examples.sigmoid_neuron(), lang="zh")
    assert tab.inner_text("#play") == "播放"
    assert (
        tab.evaluate("document.fonts.load('9px Carried', '播放').then(found => found.length)") == 1
    )
    for _ in range(17):
        tab.keyboard.press("ArrowRight")
        gate = tab.locator(".node.active").bounding_box()
        assert 0 < gate["x"] < 360 - gate["width"] and gate["width"] > 25
    assert tab.evaluate("document.documentElement.scrollWidth") <= 360


def test_without_scripts_there_is_a_still_picture(browser):  # noqa: F811
    replay = mg.replay(examples.first())
    with browser.new_context(java_script_enabled=False, offline=True) as context:
        tab = context.new_page()
        tab.set_content(replay.html)
        assert tab.get_by_text("−12.00").is_visible() and not tab.locator("#next").is_visible()
        tab = context.new_page()
        tab.set_content(replay._repr_html_())
        assert tab.locator("img").bounding_box()["width"] > 300
