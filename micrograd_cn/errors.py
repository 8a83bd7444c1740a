"""The exceptions that are particular to this package."""


class DomainError(ArithmeticError):
    """An operation has no real, representable value at its input, as in log(-1) or 1/0."""


class CompileError(Exception):
    """`compile` cannot reproduce what the plain function does."""


class StaleGraphError(RuntimeError):
    """An input's `data` was written after the forward pass that is being read."""
