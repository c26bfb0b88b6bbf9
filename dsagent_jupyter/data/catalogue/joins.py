"""Which tables refer to which, by their positions in a list."""

from .tables import Table


class Joins:
    def __init__(self, tables: list[Table]) -> None:
        self.targets: list[set[int]] = [set() for _ in tables]
        self.sources: list[set[int]] = [set() for _ in tables]
        numbers = {table.path.lower(): number for number, table in enumerate(tables)}
        owners = _owners_of_keys(tables)
        for number, table in enumerate(tables):
            found = [numbers.get(key.table.lower()) for key in table.foreign_keys]
            for target in found or [owners.get((table.schema, column.name)) for column in (table.columns or ())[1:]]:
                if target is not None and target != number:
                    self.targets[number].add(target)
                    self.sources[target].add(number)

    def around(self, number: int) -> set[int]:
        return self.targets[number] | self.sources[number]

    def between(self, one: int, other: int) -> set[int]:
        """The tables on the shortest ways from one to the other, if those pass no more than two."""
        near, far = self.around(one), self.around(other)
        if other in near:
            return set()
        return near & far or {step for a in near for b in self.around(a) & far for step in (a, b)}


def _owners_of_keys(tables: list[Table]) -> dict[tuple[str, str], int]:
    """Where no keys are declared, `shop_id` refers to the table of shortest name that has it as its first column."""
    firsts = [(table, table.columns[0].name, number) for number, table in enumerate(tables) if table.columns]
    return {
        (table.schema, first): number
        for table, first, number in sorted(firsts, key=lambda entry: -len(entry[0].name))
        if first.strip('"`').lower()[1:].endswith(("id", "key"))
    }
