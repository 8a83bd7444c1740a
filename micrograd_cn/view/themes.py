"""The colours of every picture, plot and page.

Values are blue and gradients orange, a pair that colour-blind readers can tell apart. The two also
differ in lightness, for greyscale print, and every text colour has a contrast of 4.5 or more.
"""

from typing import NamedTuple


class Theme(NamedTuple):
    """Colours as "#rrggbb", by what they mean."""

    background: str
    ink: str  # names, symbols and outlines
    muted: str  # captions, and what is cut off
    wire: str
    gate: str  # the inside of a gate
    group: str  # the inside of a folded gate, or of the box round an open one
    value: str
    gradient: str
    local: str  # local gradients
    highlight: str
    alarm: str  # infinities, NaNs and wrong answers


THEMES = {
    "light": Theme(
        background="#ffffff",
        ink="#1b1f27",
        muted="#5f6773",
        wire="#4a5260",
        gate="#f4f5f7",
        group="#e6effa",
        value="#0a4595",
        gradient="#b54700",
        local="#7a3fa0",
        highlight="#00785f",
        alarm="#c4123f",
    ),
    "dark": Theme(
        background="#15181e",
        ink="#eef1f5",
        muted="#9ba4b1",
        wire="#b4bcc8",
        gate="#272c36",
        group="#1d2c42",
        value="#a8d4ff",
        gradient="#f58a33",
        local="#d0a2f2",
        highlight="#3ddbb0",
        alarm="#ff7b98",
    ),
}


def theme_named(name: str) -> Theme:
    """
    >>> theme_named("dark").background
    '#15181e'
    """
    if not isinstance(name, str) or name.lower() not in THEMES:
        raise ValueError(f'unknown theme {name!r}: use "light" or "dark"')
    return THEMES[name.lower()]
