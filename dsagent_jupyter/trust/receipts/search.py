"""The odds that one figure is honest, from every way in which it could have come about.

It is honest if it was copied or derived from the numbers that its words speak of. It is wrong if it was made up near
such a number or about something that no output shows, or was copied from under another label. Clues weigh each reading.
"""

from collections.abc import Iterator, Mapping
from functools import cache
from heapq import nlargest
from itertools import islice
from math import isclose, log

from .clues import Clues, Readings, clues
from .derived import results
from .evidence import Evidence, Outputs
from .glossary import ENTRIES
from .labels import Aboutness, Company
from .printed import Printed
from .words import CLOSENESS, Words

LIKELIEST = 4
"""So many of the numbers that round to a figure are examined for a mix-up, each with so many rivals of each kind."""
SAMPLE = 40
"""Of more numbers than this in one output, every n-th stands for the others."""
OFFERED = 200
"""So many of the latest numbers may be operands, though the answer does not quote them."""
_form_clues = cache(clues)


class Search:
    def __init__(self, words: Words, outputs: Outputs) -> None:
        self.words, self._figure, self._outputs = words, words.figure, outputs
        self._about = cache(Aboutness(words, outputs))
        self._forms, self._labels = dict[Printed, Clues](), list[Printed]()
        self.matches: dict[Printed, float] = {}
        """The numbers that round to the figure, each as the figure writes it."""
        for number, factor, form in self._near():
            is_match = self._figure.stands_for(number.value / factor)
            if number.is_label:
                self._labels += [number] * (number.value == self._figure.value)
            elif number not in self.matches:
                self._forms[number] = form
                self.matches |= {number: self._figure.value * factor} if is_match else {}
        (low, high), margin = self._figure.range, self._figure.margin
        digits = min(12, log(self._figure.reach / max(margin, (high - low) / 2 * (not self._figure.is_p_bound))))
        self._digits = clues(digits=digits, first_digits=min(digits, 4))

    def evident(self, company: Company) -> Printed | None:
        """The only thing that the last step printed, or the name of a row, as in "those aged 30-64"."""
        for number in self._labels:
            label, kind = number.row
            is_named = len(label) > 2 or self.words.names(kind) > CLOSENESS["topic"]
            if (is_named and not self._figure.is_percent) or any(label in other.row for other in company.taken):
                return number
        return next((n for n in self.matches if self._outputs.evidence[0].computed == [n] and not any(n.row)), None)

    def copied(self, company: Company) -> Readings:
        about = cache(lambda n: self._about(n) + company(n) + _form_clues(taken=company.taken.get(n, 0)))
        honest, wrong = {}, [about(number) + form for number, form in self._forms.items()]
        for number, written in self.matches.items():
            honest[number] = self._forms[number] + self._digits + clues(as_printed=isclose(written, number.value))
        others = nlargest(LIKELIEST, (n for n in self._forms if n not in honest), lambda n: about(n).score)
        for number in nlargest(LIKELIEST, honest, lambda n: about(n).score + honest[n].score):
            for level, line in enumerate(number.lines):
                slip = honest[number] + clues(mix_up=1, siblings=log(len(line)), wrong_column=level >= len(number.row))
                siblings = (n for n in line if n not in honest and n.labels != number.labels)
                for rival in nlargest(3 * LIKELIEST, siblings, lambda n: self._about(n).score):
                    unlike = abs(log(abs(number.value) + 1e-9) - log(abs(rival.value) + 1e-9))
                    wrong.append(about(rival) + slip + clues(unlike=min(4, unlike)))
            for rival in (other for other in others if number.differs_from(other) > 1):
                wrong.append(about(rival) + honest[number] + clues(other_table=1, same_row=rival.row == number.row))
        unknown = self.words.own - self._outputs.terms - ENTRIES.keys()
        unprinted = clues(unprinted=1, unprinted_percent=self._figure.is_percent, unknown_words=log(1 + len(unknown)))
        wrong.append(unprinted + clues(numbers_near=log(1 + len(self._forms))))
        return Readings([(number, about(number) + found + clues(copied=1)) for number, found in honest.items()], wrong)

    def derived(self, company: Company, quoted: Mapping[Printed, tuple[float, Words]]) -> Readings:
        """`quoted` has the numbers of the figures around it, as those write them, and their words."""
        offered = (n for s in self._outputs.evidence if len(s.computed) <= OFFERED for n in s.computed)
        numbers = (n for n in [*islice(offered, OFFERED), *quoted] if n.value and not n.is_label)
        made = list(results(self.words, {n: self._about(n).score + company(n).score for n in numbers}, quoted))
        right = ((number, found) for value, number, found in made if self._figure.stands_for(value))
        return Readings([(n, found + self._digits + clues(computed=1)) for n, found in right], [m[2] for m in made])

    def _near(self) -> Iterator[tuple[Printed, float, Clues]]:
        """The numbers of about the figure's size, each with the factor from its unit and how well its form fits."""
        figure = self._figure
        signs = (1, -1) if not figure.is_signed and self.words.speak_of_a_fall else (1,)
        other = 0.01 if figure.is_percent or figure.is_points else 100 if abs(figure.value) <= 1 else figure.scale
        for source in self._outputs.evidence:
            scales = source.scales | self._outputs.scales if figure.scale > 1 else ()
            units = {figure.scale, figure.scale * figure.or_times, other, *(figure.scale / scale for scale in scales)}
            for factor in (sign * unit for unit in units for sign in signs):
                near = source.between(*sorted(factor * (figure.value + way * figure.reach) for way in (-1, 1)))
                rounded, step = source.between(*sorted(factor * end for end in figure.range)), 1 + len(near) // SAMPLE
                for numbers, weight in ((rounded, Clues()), (near[::step], Clues(log(step)))):
                    yield from ((n, factor, form + weight) for n in numbers if (form := self._form(source, n, factor)))

    def _form(self, source: Evidence, number: Printed, factor: float) -> Clues | None:
        figure, unit = self._figure, abs(factor)
        has_percent, has_point = number.token.endswith("%"), not number.token.lstrip("-").isdigit()
        fits = has_percent if unit == 100 else has_point and not has_percent if unit == 0.01 else True
        if not fits or (figure.is_p_bound and not has_point):
            return None
        is_bare, is_coarse = figure.is_percent and not has_percent, figure.margin >= 0.5 and abs(figure.value) < 30
        return _form_clues(
            percent_of_fraction=unit == 0.01,
            percent_added=is_bare and unit != 0.01,
            percent_unfounded=is_bare and unit != 0.01 and not source.has_percentages,
            rounded_to_whole=is_coarse and not figure.is_percent and not number.value.is_integer(),
        )
