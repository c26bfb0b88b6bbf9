"""Joins the pieces into which pandas folds a wide table, so that each row is one line again."""

_FOLD = " \\"


def unfolded(text: str) -> str:
    if f"{_FOLD}\n" not in text:
        return text
    lines, start = text.split("\n"), 0
    while start < len(lines):
        if not (lines[start].endswith(_FOLD) and _join_next_piece(lines, start)):
            start += 1
    return "\n".join(lines)


def _shared_length(one: str, two: str) -> int:
    return next((at for at, (a, b) in enumerate(zip(one, two, strict=False)) if a != b), min(len(one), len(two)))


def _join_next_piece(lines: list[str], start: int) -> bool:
    """A piece ends with an empty line, and the next has as many lines, which repeat the index."""
    gap = next((number for number in range(start, len(lines)) if not lines[number]), len(lines))
    left, right = lines[start:gap], lines[gap + 1 : 2 * gap + 1 - start]
    if len(left) < 2 or len(right) != len(left) or any(len(line) != len(left[0]) for line in left):
        return False
    shared = min(map(_shared_length, left, right))
    cuts = (at for at in range(shared, 1, -1) if left[0][at - 2] == " " and all(line[at - 1] == " " for line in left))
    if not (cut := next(cuts, 0)):
        return False
    lines[start : 2 * gap + 1 - start] = [f"{one[:-3]}  {two[cut:]}" for one, two in zip(left, right, strict=True)]
    return True
