"""The font and the colours that all views share."""

import io
import warnings

import numpy as np
import pytest
from matplotlib.figure import Figure

from micrograd_cn.view.fonts import matplotlib_families
from micrograd_cn.view.themes import THEMES


def test_matplotlib_finds_a_glyph_for_chinese_and_for_symbols():
    figure = Figure()
    figure.text(0, 0, "权重 w₁ ∂σ", family=matplotlib_families())
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        figure.savefig(io.BytesIO(), format="png")
    assert not caught


def linear(colour):
    channels = np.array(list(bytes.fromhex(colour[1:]))) / 255
    return np.where(channels <= 0.04045, channels / 12.92, ((channels + 0.055) / 1.055) ** 2.4)


def contrast(a, b):
    """The ratio of WCAG 2."""
    dark, light = sorted(linear(colour) @ [0.2126, 0.7152, 0.0722] + 0.05 for colour in (a, b))
    return light / dark


@pytest.mark.parametrize("theme", THEMES.values())
def test_text_is_legible_on_every_ground(theme):
    inks = [theme.ink, theme.muted, theme.value, theme.gradient, theme.local, theme.alarm]
    grounds = [theme.background, theme.gate, theme.group]
    assert (
        min(contrast(ink, ground) for ink in [*inks, theme.highlight] for ground in grounds) >= 4.5
    )


@pytest.mark.parametrize("theme", THEMES.values())
def test_values_and_gradients_differ_without_red_and_green(theme):
    assert contrast(theme.value, theme.gradient) > 1.5  # in greyscale
    # Red-green colour blindness leaves the axis from blue to yellow.
    value, gradient = (linear(c)[2] - linear(c)[:2].mean() for c in (theme.value, theme.gradient))
    assert value > 0.2 and gradient < -0.2
