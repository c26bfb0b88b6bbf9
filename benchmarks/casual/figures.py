"""The figures in an English sentence. The product's own reader is not used, since it is part of what is measured."""

import re
from dataclasses import dataclass
from decimal import Decimal

COARSEST = 0.05
"""A figure that is off by more than this share is wrong, however few digits it shows."""
_SIZES = {
    "mass": {"mg milligrams": 1e-3, "g grams": 1, "kg kilograms kilos": 1e3, "lbs pounds": 453.592, "ounces": 28.35},
    "length": {"mm": 1e-3, "cm": 1e-2, "meters metres": 1, "km kilometers kilometres": 1e3, "miles": 1609.344},
    "time": {"seconds": 1 / 60, "mins minutes": 1, "hours": 60, "days": 1440, "months": 43830, "years": 525960},
}
UNITS = {
    spelling: (measure, size)
    for measure, sizes in _SIZES.items()
    for names, size in sizes.items()
    for name in names.split()
    for spelling in (name, name.removesuffix("s"))
}
_SCALES = {"k": 1e3, "thousand": 1e3, "m": 1e6, "million": 1e6, "b": 1e9, "billion": 1e9}
_SPELLED = {"two": 2, "three": 3, "four": 4, "five": 5, "six": 6, "seven": 7, "eight": 8, "nine": 9, "ten": 10}
_FIGURE = re.compile(
    r"(?P<hedge>(?:about|around|roughly|approximately|nearly|almost) |[~≈] ?)?"
    r"(?<![\w.])(?P<minus>[-\u2212])?[$€£]?"
    rf"(?P<digits>\d+(?:,\d{{3}})*(?:\.\d+)?(?:e[-+]?\d+)?|(?:{'|'.join(_SPELLED)})\b)"
    r"(?: ?(?P<scale>thousand|million|billion|[kmb])\b)?"
    r"(?= ?(?P<unit>%|per ?cent|[a-z]+)|)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Figure:
    value: float
    step: float
    """What its last digit is worth."""
    unit: str

    def shows(self, value: float, unit: str = "") -> bool:
        readings = [value]
        if unit == "share":
            readings = [value * 100] if self.unit == "%" else [value, value * 100]
        elif self.unit == "%" and unit != "percent":
            return False
        elif unit == "thousands":
            readings = [value, value * 1000]
        elif unit in UNITS and self.unit in UNITS:
            (measure, size), (shown_measure, shown_size) = UNITS[unit], UNITS[self.unit]
            readings = [value * size / shown_size] if measure == shown_measure else []
        return any(
            abs(reading - self.value) <= min(self.step / 2, abs(reading) * COARSEST) + abs(reading) * 1e-9
            for reading in readings
        )


def figures_in(text: str) -> list[Figure]:
    figures = []
    for found in _FIGURE.finditer(text):
        digits = found["digits"].lower().replace(",", "")
        number = Decimal(_SPELLED.get(digits, digits))
        # The zeros of "about 4,900" are rounding, and those of "4,900" are not.
        last_digit = (number.normalize() if found["hedge"] and digits.isdigit() else number).as_tuple().exponent
        scale, unit = _SCALES.get((found["scale"] or "").lower(), 1), (found["unit"] or "").lower()
        value = float(number) * scale * (-1 if found["minus"] else 1)
        figures.append(Figure(value, 10 ** int(last_digit) * scale, "%" if unit in ("percent", "per cent") else unit))
    return figures
