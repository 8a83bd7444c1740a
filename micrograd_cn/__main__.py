"""`python -m micrograd_cn`, for when the `micrograd-cn` command is not on PATH."""

from .cli import main

if __name__ == "__main__":
    main()
