"""Tokens → steps for a stack, operands first. Loosest to tightest, the grammar is:

formula    = {name "=" comparison ";"} comparison
comparison = sum [("<" | "<=" | ">" | ">=") sum]
sum        = product {("+" | "-") product}
product    = signed {["*" | "/" | "@" | "·" | "×" | "⊙"] signed}
signed     = ("+" | "-") signed | atom {"ᵀ" | "[" index "]"} ["^" signed]
"""

from functools import partial
from typing import Any, NamedTuple, NoReturn

from . import operators
from .functions import FUNCTIONS, Function, function_named, squared_norm
from .tokens import FormulaError, Token, tokenize

DEEPEST = 64  # brackets, signs and powers inside one another

_CLOSERS = {"(": ")", "[": "]", "{": "}", "|": "|", "‖": "‖"}


class Step(NamedTuple):
    """`kind` is "number", "name", "apply", "call", "define", "where", "e^" or "^T"."""

    kind: str
    token: Token
    what: Any = None
    operands: int = 0


def _grouped(x: Any) -> Any:
    """[a + b], where square brackets only group."""
    return x


class Parser:
    def __init__(self, text: str) -> None:
        self.text = text
        self.tokens = _join_lines(tokenize(text), text)
        self.position = self.depth = 0
        self.steps: list[Step] = []
        self.bar = ""  # the | or ‖ that is open in the innermost bracket
        # Set just after a power or function whose operand has no brackets: the operand's start.
        self.unbracketed: int | None = None

    @property
    def next(self) -> Token:
        return self.tokens[self.position]

    @property
    def last(self) -> Token:
        return self.tokens[self.position - 1]

    def ahead(self, *kinds: str) -> bool:
        coming = self.tokens[self.position : self.position + len(kinds)]
        return kinds == tuple(token.kind for token in coming)

    def take(self) -> Token:
        self.position += 1
        return self.last

    def accept(self, *kinds: str) -> Token | None:
        return self.take() if self.next.kind in kinds else None

    def fail(self, reason: str, token: Token) -> NoReturn:
        raise FormulaError(reason, self.text, token.start, token.end)

    def apply(self, token: Token, function: Any, operands: int) -> None:
        self.steps.append(Step("apply", token, function, operands))

    def formula(self) -> list[Step]:
        while self.accept(";"):
            pass
        if self.ahead("end"):
            self.fail("the formula is empty: write one such as x*y + 1", self.next)
        while True:
            first, name = self.next, self.heading()
            self.comparison()
            if name:
                self.steps.append(Step("define", name))
            if not self.ahead("end") and not self.accept(";"):
                if not (name and self.ahead(",", "name")):
                    self.unexpected()
                self.take()
            while self.accept(";"):
                pass
            if self.ahead("end"):
                return self.steps
            if not name:
                self.fail("only the last part may go without a name: write q = ...", first)

    def heading(self) -> Token | None:
        """The name in `q =` or `f(x, y) =`."""
        end = self.position + 1
        if self.ahead("name", "("):
            end += 1
            while self.tokens[end].kind in ("name", ","):
                end += 1
            if self.tokens[end].kind != ")":
                return None
            end += 1
        if not self.ahead("name") or self.tokens[end].kind != "=":
            return None
        name, self.position = self.next, end + 1
        return name

    def unexpected(self) -> NoReturn:
        token = self.next
        if token.kind in ")]}":
            self.fail(f"this {token.text!r} closes nothing: remove it, or add its partner", token)
        advice = {
            ",": "write decimals with a point, 0.5, and separate steps with ';'",
            "=": "only a name can stand before it, as in q = x + y",
            "'": "write a transpose as W.T, and a derivative as sigmoid'(x)",
        }.get(token.kind, "comparisons do not chain, so write (0 < x) * (x < 1)")
        self.fail(f"{token.text!r} cannot stand here: {advice}", token)

    def comparison(self) -> None:
        self.sum()
        if sign := self.accept(*operators.COMPARISONS):
            self.sum()
            self.apply(sign, operators.COMPARISONS[sign.kind], 2)

    def sum(self) -> None:
        self.product()
        while sign := self.accept("+", "-"):
            self.product()
            self.apply(sign, operators.SUMS[sign.kind], 2)

    def starts_operand(self) -> bool:
        kind = self.next.kind
        return kind != self.bar and (kind in ("number", "name", "√") or kind in _CLOSERS)

    def product(self) -> None:
        start = self.next.start
        self.signed()
        divisor = None
        while True:
            if sign := self.accept(*operators.PRODUCTS):
                divisor = self.next.start if sign.kind == "/" else None
                self.signed()
                self.apply(sign, operators.PRODUCTS[sign.kind], 2)
            elif self.starts_operand():
                self.factor_with_no_sign(start, divisor)
            else:
                return

    def factor_with_no_sign(self, start: int, divisor: int | None) -> None:
        """2x and (a+b)(b+1) are products. 1/2x and e^2x have two readings."""
        before, token = self.last, self.next
        if token.kind == "number":
            advice = "'*' or '+'" if before.kind == "number" else "'*' or '^'"
            self.fail(f"a sign is missing before this number: write {advice}", token)
        inner = self.unbracketed if divisor is None else divisor
        if inner is not None and divisor is None and token.start > before.end:
            # A space ends a power, x^2 y, and a function ends another, sin x cos x.
            is_power = self.text[:inner].rstrip()[-1] in "^*＾＊ˆ…"
            inner = None if is_power or function_named(token.text) else inner
        self.signed()
        if inner is not None:
            self.ambiguous(start, inner, before, token, "*")
        self.apply(token, operators.beside, 2)

    def ambiguous(self, start: int, inner: int, before: Token, token: Token, sign: str) -> NoReturn:
        head, middle = self.text[start:inner].rstrip(), self.text[inner : before.end]
        tail = self.text[token.start : self.last.end]
        readings = f"({self.text[start : before.end]}){sign}{tail} or {head}({middle}{sign}{tail})"
        advice = f"write {readings}" if len(readings) < 160 else "add brackets"
        raise FormulaError(f"this is ambiguous: {advice}", self.text, inner, self.last.end)

    def signed(self) -> None:
        self.depth += 1
        if self.depth > DEEPEST:
            self.fail(f"this is nested over {DEEPEST} deep: name its parts, q = ...;", self.next)
        if sign := self.accept("+", "-"):
            self.signed()
            if sign.kind == "-":
                self.apply(sign, operators.negate, 1)
        elif self.ahead("name", "^") and self.next.text == "e":
            name = self.take()
            self.take()
            self.exponent()
            self.steps.append(Step("e^", name))
        else:
            self.atom()
            self.suffixes()
        self.depth -= 1

    def exponent(self) -> None:
        first = self.next
        self.signed()
        if first.kind not in _CLOSERS:
            self.unbracketed = first.start

    def suffixes(self) -> None:
        while True:
            if sign := self.accept("ᵀ"):
                self.apply(sign, operators.transpose, 1)
            elif self.ahead("^", "name") and self.tokens[self.position + 1].text == "T":
                self.take()
                self.steps.append(Step("^T", self.take()))
            elif not self.index():
                break
        norm = self.steps[-1].what is FUNCTIONS["norm"].run
        if sign := self.accept("^"):
            mark = len(self.steps)
            self.exponent()
            if norm and [step[::2] for step in self.steps[mark:]] == [("number", 2.0)]:
                self.steps[mark - 1 :] = [self.steps[mark - 1]._replace(what=squared_norm)]
            else:
                self.apply(sign, operators.power, 2)

    def index(self) -> bool:
        """x[0] or W[0,1]. With anything else inside, as in y[1-y], the brackets group."""
        if self.last.kind == "number" or self.next.start > self.last.end:
            return False
        for kinds in (("[", "number", "]"), ("[", "number", ",", "number", "]")):
            tokens = self.tokens[self.position : self.position + len(kinds)]
            if self.ahead(*kinds) and all(token.text.isdigit() for token in tokens[1::2]):
                self.position += len(kinds)
                self.steps += [Step("number", token, float(token.text)) for token in tokens[1::2]]
                self.apply(tokens[1], operators.entry, 1 + len(kinds) // 2)
                return True
        return False

    def atom(self) -> None:
        token = self.take()
        self.unbracketed = None
        if token.kind == "number":
            self.steps.append(Step("number", token, float(token.text)))
        elif token.kind == "√":
            self.call(token, FUNCTIONS["sqrt"])
        elif token.kind == "name":
            function = function_named(token.text)
            if function and self.is_called():
                self.call(token, function)
            else:
                self.steps.append(Step("name", token, self.ahead("(")))
        elif token.kind == "[":
            self.square_brackets(token)
        elif token.kind in _CLOSERS:
            outer, self.bar = self.bar, token.kind if token.kind in "|‖" else ""
            self.comparison()
            self.close(token, outer)
            if token.kind in "|‖":
                self.apply(token, FUNCTIONS["abs" if token.kind == "|" else "norm"].run, 1)
        else:
            place = "the formula ends" if token.kind == "end" else f"there is {token.text!r}"
            self.fail(f"{place} where a number, a name or '(' should be", token)

    def close(self, opener: Token, bar: str) -> None:
        closer = _CLOSERS[opener.kind]
        if not self.accept(closer):
            if self.next.kind in ("end", ";", *_CLOSERS.values()):
                self.fail(f"this {opener.text!r} is never closed: add {closer!r}", opener)
            self.unexpected()
        self.bar, self.unbracketed = bar, None

    def square_brackets(self, opener: Token) -> None:
        """An array, [a, b] or [[a], [b]], unless it is a lone [a + b]."""
        outer, self.bar, rows = self.bar, "", []
        count = 0
        while not count or (self.accept(",") and not self.ahead("]")):
            first = self.next
            self.comparison()
            count += 1
            if first.kind == "[" and self.steps[-1].token is first:
                rows.append(len(self.steps) - 1)
        if self.ahead(";"):
            self.fail("write a matrix as a list of rows: [[1,2],[3,4]]", self.next)
        self.close(opener, outer)
        for row in rows:
            self.steps[row] = self.steps[row]._replace(what=operators.stack)
        self.apply(opener, operators.stack if count > 1 or rows else _grouped, count)

    def is_called(self) -> bool:
        """σ(x), ln x and tanh²(x) are calls. In (x − μ)²/(2σ²), σ is a variable."""
        start = self.position
        inverse = self.ahead("^", "-") or self.ahead("^", "(", "-")
        if inverse and self.last.text in ("sin", "cos", "tan", "tanh"):
            self.fail(f"there is no inverse: for 1/f write 1/{self.last.text}(x)", self.last)
        for power in (("^", "number"), ("^", "(", "number", ")"), ("'",)):
            if self.ahead(*power):
                self.position += len(power)
                break
        called = self.starts_operand()
        self.position = start
        return called

    def call(self, name: Token, function: Function) -> None:
        run, power = function.run, None
        if prime := self.accept("'"):
            if not function.derivative:
                self.fail(f"write out the derivative of {name.text}", prime)
            run = function.derivative
        elif name.kind == "name" and self.accept("^"):
            bracket, power = self.accept("("), self.take()
            self.position += bool(bracket)
        if opener := self.accept("("):
            self.arguments(name, function._replace(run=run), opener)
        else:
            self.bare_argument(name, function._replace(run=run))
        if power:
            self.steps.append(Step("number", power, float(power.text)))
            self.apply(power, operators.power, 2)

    def require_count(self, name: Token, function: Function, count: int) -> None:
        if not function.fewest <= count <= function.most:
            takes = " or ".join(dict.fromkeys(map(str, (function.fewest, function.most))))
            self.fail(f"{name.text} takes {takes} argument(s), but has {count}", name)

    def bare_argument(self, name: Token, function: Function) -> None:
        """ln x"""
        first = self.next
        if first.kind in ("[", "{"):  # exp[x]² is exp(x)²
            self.atom()
        else:
            self.signed()
        self.require_count(name, function, 1)
        if name.kind == "name" and first.kind not in _CLOSERS and self.ahead("/"):
            before, _, token = self.last, self.take(), self.next
            self.signed()
            self.ambiguous(name.start, first.start, before, token, "/")
        self.steps.append(Step("call", name, function.run, 1))
        self.unbracketed = None if first.kind in _CLOSERS else first.start

    def arguments(self, name: Token, function: Function, opener: Token) -> None:
        outer, self.bar, run = self.bar, "", function.run
        starts: list[int] = []
        while not starts or self.accept(","):
            if function.along_axis and starts and self.ahead("name", "=", "number"):
                keyword, _, axis = self.take(), self.take(), self.take()
                if (keyword.text, axis.text) not in (("axis", "0"), ("axis", "1")):
                    self.fail("write axis=0 or axis=1", keyword)
                run = partial(run, axis=int(axis.text))
                break
            starts.append(len(self.steps))
            self.comparison()
        self.close(opener, outer)
        self.require_count(name, function, len(starts))
        if name.text.lower() == "where":  # the branch that is not taken must not run
            branches = self.steps[starts[1] : starts[2]], self.steps[starts[2] :]
            self.steps[starts[1] :] = [Step("where", name, branches)]
        else:
            self.steps.append(Step("call", name, run, len(starts)))


def _join_lines(tokens: list[Token], text: str) -> list[Token]:
    """A line's end is a ';', unless a bracket is open or a sign carries the line on."""
    signs = {*operators.SUMS, *operators.PRODUCTS, "^", "="}
    kept: list[Token] = []
    open_brackets, new_line = 0, None
    for token in tokens:
        if token.kind == "\n":
            new_line = token
            continue
        if new_line and kept and open_brackets <= 0 and kept[-1].kind not in (*signs, ",", ";"):
            if token.kind == "-":
                raise FormulaError(
                    "this '-' may start a step or carry on the line above: "
                    "end that line with ';', or move the '-' up to it",
                    text,
                    token.start,
                    token.end,
                )
            if token.kind not in signs:
                kept.append(new_line._replace(kind=";", text=";"))
        new_line = None
        open_brackets += (token.kind in ("(", "[", "{")) - (token.kind in (")", "]", "}"))
        kept.append(token)
    return kept
