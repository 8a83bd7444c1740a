"""The questions of practice mode, with the answers to accept and a hint for each likely slip."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from .narration import MOST_TERMS, Narrator
from .steps import Arrival, Flow

Range = tuple[float, float]


def _near(narrator: Narrator, *answers: float) -> list[Range]:
    """What rounds to one of the answers. A very small one must be right to 5%."""
    half = 10.0**-narrator.precision / 2 * (1 + 1e-9)
    ranges = []
    for x in filter(math.isfinite, answers):
        slack = max(half, abs(x) * (abs(x) >= 1e6) / 20) if abs(x) >= half else abs(x) / 20
        ranges.append((x - slack, x + slack))
    return [pair for pair in dict.fromkeys(ranges) if all(map(math.isfinite, pair))]


def _question(
    narrator: Narrator, ask: str, answers: Sequence[float], slips: dict[str, float], hint: str
) -> dict[str, Any]:
    slips = {narrator.say("Check the sign.", "注意正负号。"): -answers[0], **slips}
    return {
        "ask": ask,
        "right": _near(narrator, *answers, narrator.rounded(answers[0])),
        "answer": narrator.number(answers[0]),
        "slips": [(_near(narrator, x), words) for words, x in slips.items()],
        "hint": hint,
    }


def _about_flow(narrator: Narrator, arrival: Arrival, flow: Flow) -> dict[str, Any]:
    say, source, symbol = narrator.say, arrival.wire.source, arrival.part.symbol
    name = narrator.name(source, flow.input)
    ask = say(
        f"What gradient does the [{symbol}] gate send along the lit wire to {name}?",
        f"[{symbol}] 门沿高亮的线传给 {name} 的梯度是多少？",
    )
    answers, slips, hint = [flow.contribution], {}, narrator.pattern(arrival.part)
    if flow.upstream is not None and flow.local is not None:
        # Work by hand starts from the rounded numbers in the picture.
        upstream = narrator.rounded(flow.upstream)
        for by_hand in (upstream * flow.local, upstream * narrator.rounded(flow.local)):
            answers += [by_hand, narrator.rounded(by_hand)]
        slips = {
            say(
                "That is the upstream gradient: multiply it by the local gradient.",
                "这是上游梯度，还要乘以局部梯度。",
            ): flow.upstream,
            say(
                "That is the local gradient: multiply it by the upstream gradient.",
                "这是局部梯度，还要乘以上游梯度。",
            ): flow.local,
        }
        shown = narrator.number(flow.upstream)
        hint += say(f" Here the upstream gradient is {shown}.", f"这里的上游梯度是 {shown}。")
    return _question(narrator, ask, answers, slips, hint)


def _about_total(narrator: Narrator, received: Sequence[Arrival]) -> dict[str, Any]:
    say, flows = narrator.say, [arrival.flows[0] for arrival in received]
    whose = narrator.gradient(received[0].wire.source)
    shares = [narrator.rounded(flow.contribution) for flow in flows]
    answers = [flows[-1].total, sum(shares), narrator.rounded(flows[-2].total) + shares[-1]]
    hint = say(
        "Where a value fans out, the gradients from all its branches add up.",
        "分支处梯度累加：把各个分支传回的梯度加起来。",
    )
    one = say("That is only the last branch. ", "这只是最后一个分支。") + hint
    ask = say(f"So what is {whose} in all?", f"那么 {whose} 一共是多少？")
    return _question(narrator, ask, answers, {one: flows[-1].contribution}, hint)


def questions(
    narrator: Narrator, arrival: Arrival, received: Sequence[Arrival]
) -> Iterator[dict[str, Any]]:
    """Those about one wire. `received` is all that its source gets."""
    for flow in arrival.flows if len(arrival.flows) <= MOST_TERMS else ():
        if math.isfinite(flow.contribution):
            yield _about_flow(narrator, arrival, flow)
    adds_up = arrival.is_last and arrival.earlier and arrival.wire.source.is_scalar
    if adds_up and math.isfinite(arrival.flows[0].total):
        yield _about_total(narrator, received)
