"""Finds the figures in an answer: the numbers that claim something, not those that name or count off."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

_SCALES = {
    "k": 1e3,
    "thousand": 1e3,
    "m": 1e6,
    "mn": 1e6,
    "million": 1e6,
    "b": 1e9,
    "bn": 1e9,
    "billion": 1e9,
    "trillion": 1e12,
    **dict.fromkeys(("千", "천", "mil", "mila", "mille", "tsd", "tausend", "тыс"), 1e3),
    **dict.fromkeys(("万", "萬", "만"), 1e4),
    **dict.fromkeys(("百万", "mio", "millionen", "millions", "millón", "millones", "milhão", "milhões"), 1e6),
    **dict.fromkeys(("milione", "milioni", "mln", "млн"), 1e6),
    "千万": 1e7,
    **dict.fromkeys(("億", "亿", "억"), 1e8),
    **dict.fromkeys(("md", "mrd", "milliarde", "milliarden", "milliard", "milliards", "млрд"), 1e9),
    **dict.fromkeys(("兆", "万亿"), 1e12),
}
_MYRIAD = "|".join(sorted((name for name in _SCALES if name >= "\u3000"), key=len, reverse=True))
_SCALE_WORD = "|".join(name for name in _SCALES if len(name) > 1 and name < "\u3000")
_FULL_WIDTH = str.maketrans({0xFF0E: ".", 0xFF0D: "-", **{0xFF10 + n: str(n) for n in range(10)}})
_SUPERSCRIPTS = str.maketrans("⁻⁺⁰¹²³⁴⁵⁶⁷⁸⁹\u2212\u2013", "-+0123456789--")
_FIGURE = re.compile(
    r"(?P<sign>(?<![A-Za-z\d_%)\]])[-+\u2212\u2013])?(?:\\?[$€£¥](?P<late_sign>[-\u2212])?)?(?<![A-Za-z\u00c0-\u024f\d_.])"
    rf"(?P<digits>(?:\d{{1,4}}(?:{_MYRIAD})){{1,3}}(?:\d,\d{{3}}|\d{{1,4}})(?![\d.,]?\d)"
    r"|[1-9]\d{0,2}(?:\.\d{3})+,\d+|[1-9]\d{0,2}(?:\.\d{3}){2,}|[1-9]\d?(?:,\d\d)+,\d{3}(?:\.\d+)?"
    r"|[1-9]\d{0,2}(?:[ \u202f\u00a0\u2009'\u2019]\d{3})+(?!\d|s\b)(?:[.,]\d+)?"
    r"|[1-9]\d{0,2}(?:(?:,|\{,\})\d{3})+(?!\d)(?:\.\d+)?|(?<!\d,)\d+,\d+(?![\d]|[.,]\d)|\d+(?:\.\d+)?|\.\d+)"
    r"(?:[eE](?P<exponent>[-+\u2212]?\d{1,3})\b"
    r"| ?(?:\u00d7|x|\\times) ?10(?:\^\{?(?P<power>[-+\u2212]?\d{1,3})\}?|(?P<raised>[⁻⁺]?[⁰¹²³⁴⁵⁶⁷⁸⁹]{1,3})))?"
    r"(?:(?P<percent>[ \u202f\u00a0]?(?:\\?[%\uff05]|per ?cent(?:age points?)?\b|pp\b|Prozent\b))"
    rf"|(?P<scale>[kKmMB]\b| ?(?:{_MYRIAD})(?![瓦克米卡])|\s?(?i:{_SCALE_WORD})\b|\s[kM](?=[€$£])))?"
)
_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)(?:[a-z]*\b|\.)"
_LABELS = (
    "step|cell|figure|fig\\.|table|chart|plot|panel|section|phase|stage|option|rank|no\\."
    "|cluster|class|group|model|component|topic|fold|tier|level|type|grade|zone|segment|decile|quartile|quintile"
    "|week|day|month|quarter|hour|lag|line|row|column|version|python|pandas|per|site|store|plant|machine|batch|route"
)
_NOT_FIGURES = re.compile(
    "|".join(
        (
            r"^(?P<fence>```+)(?:python|py|sql|r|bash|sh)\b(?s:.*?)(?:^(?P=fence)|\Z)",
            r"[A-Za-z]\(\d+(?:, ?\d+)+\)",
            r"`[^`\n]*[A-Za-z_][(\[=][^`\n]*`|https?://\S+",
            r"^[\s>#*_]*\(?\d{1,2}[.)](?=[\s*])|(?<=\s)\(\d\)(?= [a-z])|#\d+\b|^\| *\d{1,2} *(?=\| *[^\s\d$-].*\|.*\|)",
            r"\b\d{4}-\d\d(?:-\d\d)?\b(?![.,]\d)|\b\d{1,4}/\d{1,2}/\d{2,4}\b|\b\d{1,2}:\d\d(?::\d\d)?\b",
            r"\b(?!\d{1,3}(?:\.\d{3})+\b)\d+(?:\.\d+){2,}|\d{4}年(?:\d\d?月(?:\d\d?日)?)?|(?<![\d.])\d\d?月(?:\d\d?日)?|第\d+",
            rf"\b\d{{1,2}}(?:[-\u2013]\d{{1,2}})? {_MONTH}",
            rf"\b{_MONTH} \d{{1,2}}(?:[-\u2013]\d{{1,2}})?\b(?![.,]\d|%)|\b\d{{1,2}} ?[ap]\.?m\b",
            r"\b\d+(?:st|nd|rd|th|D)\b|\b(?:19|20)\d0s\b|\b[A-Za-z]\w*-\d+\b(?![.,]\d|%)|\b\d+-(?:fold|sided|tailed|way|star)\b",
            rf"(?i:\b(?:{_LABELS})s?|\b(?:top|bottom|first|last|next))"
            r" \d{1,3}(?:,000)*(?:(?:, | and |[-\u2013])\d{1,2})*\b(?![.,]\d| ?%)",
            r"(?i:\b(?:top|bottom)) [125]0?%|(?<=\d)[ *]*(?:out of |/ ?)(?:5|10)(?=[,.;)*](?!\d))"
            r"|(?i:\b(?:each|every)(?: extra| additional)?) [$€£]?1(?:,?0)+\b|\b[IK][CI] (?:[aà] |del )?95 ?%",
            r"(?<![\d.,])(?:90|95|99) ?\\?%[ *-]*(?i:CI|KI|[ck]onf|cred|pred|int|boot|level|信頼|置信|신뢰)",
            r"\b(?:1|5|10)% (?:level|significance)",
            r"(?:\u03b1|alpha|level of|threshold of) ?=? ?0?\.(?:05|01|10?)\b",
            r"\b0?\.(?:05|01) (?:level|significance|threshold)",
            r"(?<![\d}])\^\{?\d\}?|\b[01] ?(?:[-\u2013]|to) ?\d+ (?:scale|rating)|\b(?:log|sqrt)\(?\d+",
        )
    ),
    re.MULTILINE,
)
_DECIMAL_COMMA = re.compile(r"(?<![\d,])(?:\d+,(?:\d\d?|\d{4,})|0,\d+)(?!,?\d)")
_DECIMAL_POINT = re.compile(
    r"\d\.(?:\d\d?|\d{4,})(?!\d)|\b0\.\d|(?i:\b(?:the|is|are|was|and|of|with|it)\b)|[\u3040-\ud7af]"
)
_AMBIGUOUS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_COUNT_NOT_YEAR = re.compile(
    r" (?:g|kg|mm|cm|km|m|dollars|euros|rows|records|samples|observations|units|entries|items|people)\b"
)
_AMOUNT_FOLLOWS = re.compile(r"(?i)(?:\b(?:is|was|are|were|price|total|mean|average|median|sum)|=)[\s*]*$")
_HEDGE = re.compile(
    r"(?i)(?:about|around|roughly|rund|etwa|environ|près de|unos|cerca de|約|约"
    r"|approx\w*\.?|nearly|almost|close to|some|just \w+|~|≈)[\s*$]*$"
)
_POINTS = re.compile(
    r"\d[\s*-]*(?:percentage[ -])?(?:points?|pts?|pp|Prozentpunkt\w*|punt\w+|pontos?|个百分点|ポイント)(?![a-z])"
)
_BY = re.compile(r"(?i)\b(?:by|um)(?: \w+)?[\s*]*$")
_ABOVE = re.compile(r"(?i)(?:over|above|more than|at least|exceed\w*|>|≥|\\geq?)[\s*$]*$")
_BELOW = re.compile(r"(?i)(?:under|below|less than|fewer than|at most|within|<|≤|\\leq?|\\lt)[\s*$]*$")


@dataclass(frozen=True)
class Figure:
    text: str
    start: int
    end: int
    value: float
    """As written, before any scale word."""
    margin: float
    """How far a number may lie from it and still round to it."""
    scale: float = 1
    is_percent: bool = False
    is_signed: bool = False
    bound: int = 0
    """1 after "more than", -1 after "less than"."""
    is_points: bool = False
    is_change: bool = False
    """It follows "by", and so has no sign of its own."""
    or_times: float = 1
    """Where nothing tells whether "1.234" has thousands or decimals, the factor to the other reading."""

    @property
    def is_p_bound(self) -> bool:
        return self.bound < 0 and 0 < self.value <= 0.1 and not self.is_percent

    @cached_property
    def reach(self) -> float:
        """A made-up figure lies about this far from a real one."""
        return max(0.3 * abs(self.value), 10 * self.margin)

    @cached_property
    def range(self) -> tuple[float, float]:
        """Of the numbers that it may stand for."""
        margin = self.margin * (1 + 1e-9)
        if self.is_p_bound:
            return 0, self.value
        beyond = margin if self.reach > 100 * margin else max(margin, abs(self.value) / 10)  # "Over 8,057" is exact.
        return self.value - (beyond if self.bound < 0 else margin), self.value + (beyond if self.bound > 0 else margin)

    def stands_for(self, number: float) -> bool:
        return self.range[0] <= number <= self.range[1]


def figures_in(text: str) -> Iterator[Figure]:
    masked = _NOT_FIGURES.sub(lambda match: "_" * len(match[0]), text.translate(_FULL_WIDTH))
    point = "," if _DECIMAL_COMMA.search(masked) else "." if _DECIMAL_POINT.search(masked) else ""
    found = [match for match in _FIGURE.finditer(masked) if not _is_year(match)]
    for match, following in zip(found, [*found[1:], None], strict=True) if found else ():
        # In "10-20%" and "1.2 to 1.5 million" the first number shares the second's unit.
        joints = "to|and" if masked.endswith(("etween ", "etween $"), 0, match.start()) else "to|à|bis|a"
        is_range = following and re.fullmatch(
            rf" ?(?:[-\u2013~〜]|{joints}) ?", masked[match.end() : following.start()]
        )
        has_unit = match["percent"] or match["scale"]
        figure = _figure(match, following if following and is_range and not has_unit else match, point)
        yield replace(figure, text=text[figure.start : figure.end])


def numbers_in(text: str) -> Iterator[Figure]:
    """Every number, whatever its role."""
    return (_figure(match, match) for match in _FIGURE.finditer(text))


def _is_year(match: re.Match[str]) -> bool:
    is_plain = bool(re.fullmatch(r"(19|20)\d\d", match[0]))
    before = match.string[max(0, match.start() - 40) : match.start()]
    is_amount = _AMOUNT_FOLLOWS.search(before) and "year" not in before.lower()
    return is_plain and not is_amount and not _COUNT_NOT_YEAR.match(match.string, match.end())


def _scale(match: re.Match[str]) -> float:
    is_metres = match["scale"] == "m" and not re.search("[$€£¥]", match[0])
    return _SCALES[match["scale"].strip().lower()] if match["scale"] and not is_metres else 1


def _plain_digits(digits: str, point: str, scale: float) -> str:
    """Only one separator before three digits can be read in two ways, and then the text's decimal sign decides."""
    if myriads := re.findall(rf"(\d+)({_MYRIAD})", digits):  # 1億2000万 is 12000万.
        rest = int(re.split(_MYRIAD, digits)[-1].replace(",", ""))
        return f"{sum(int(count) * _SCALES[name] for count, name in myriads) / scale + rest:.0f}"
    *groups, last = re.split(r"[.,]", plain := re.sub(r"[^\d.,]", "", digits))
    signs = re.findall("[.,]", plain)
    is_grouped = signs.count(signs[-1]) > 1 if signs else True
    is_decimal = signs == [point] if _AMBIGUOUS.fullmatch(plain) else not is_grouped
    return "".join(groups) + "." * bool(is_decimal) + last


def _figure(match: re.Match[str], unit: re.Match[str], point: str = ".") -> Figure:
    digits = _plain_digits(match["digits"], point, _scale(unit))[:300]
    power = min(300, int((match["exponent"] or match["power"] or match["raised"] or "0").translate(_SUPERSCRIPTS)))
    sign = (match["sign"] or match["late_sign"] or "").translate(_SUPERSCRIPTS)
    before = match.string[max(0, match.start() - 24) : match.start()]
    bound = 1 if _ABOVE.search(before) else -1 if _BELOW.search(before) else 0
    places = len(digits.partition(".")[2])
    if not places and (_HEDGE.search(before) or re.fullmatch(r"\d{2,}[1-9]000+", digits)):
        places = -min(len(digits) - len(digits.rstrip("0")), len(digits) - 1)
    return Figure(
        match[0],
        match.start(),
        match.end(),
        float(f"{sign}{digits}e{power}"),
        float(f"0.5e{max(-300, power - places)}"),
        _scale(unit),
        bool(unit["percent"]),
        bool(sign),
        bound,
        bool(_POINTS.search(match.string, match.start(), match.end() + 20)),
        bool(_BY.search(before)),
        0.001 if not point and _AMBIGUOUS.fullmatch(match["digits"]) else 1,
    )
