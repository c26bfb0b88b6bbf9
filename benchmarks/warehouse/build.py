"""Makes the warehouse: 120 tables that questions are about, among the copies and side tables that grow around them."""

import random
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

HERE = Path(__file__).parent
TABLES_PER_SCHEMA = 100
COPIES = ("stg_{}", "{}_old", "{}_2021", "{}_bak", "{}_v1", "tmp_{}", "{}_snapshot", "{}_import", "{}_eu", "{}_sandbox")
SIDE_TABLES = {
    "{}_audit": "changed_by, changed_at, operation, old_value, new_value",
    "{}_notes": "author, body, written_at",
    "{}_tags": "tag, tagged_at",
    "{}_attachments": "file_name, size_count, uploaded_at",
    "{}_sync_state": "source_system, synced_at, failure_reason",
    "{}_status_history": "status, valid_from, valid_to",
    "{}_permissions": "role_name, is_editor",
    "{}_custom_fields": "field_name, field_value",
    "{}_translations": "locale, label",
    "{}_approvals": "approver, decision, decided_at",
    "{}_monthly_counts": "month, row_count",
    "{}_external_ids": "source_system, external_code",
}
FILLING = "created_at updated_at created_by updated_by is_deleted tenant_code row_version batch_number loaded_at"
TYPES = {
    r"(id|key|count|quantity)$": "bigint",
    r"(amount|amt|price|rate)$": "numeric(12,2)",
    r"(_at|At)$": "timestamp",
    r"(_on|_dt|On)$": "date",
    r"^is_": "boolean",
}


@dataclass
class Plan:
    schema: str
    name: str
    comment: str
    columns: list[str]
    has_keys: bool
    links: dict[str, str] = field(default_factory=dict)
    remarks: dict[str, str] = field(default_factory=dict)


def questions(name: str) -> list[tuple[str, set[str]]]:
    pairs = (line.split(" | ") for line in _lines(f"{name}.txt"))
    return [(question, set(tables.split())) for question, tables in pairs]


def statements() -> Iterator[str]:
    """Each is a transaction's worth. No table has rows, so that size gives the ranker no hint."""
    core, chance = list(_core()), random.Random(0)
    plans = list(core)
    for schema in dict.fromkeys(plan.schema for plan in core):
        own = [plan for plan in core if plan.schema == schema]
        plans += chance.sample([extra for plan in own for extra in _around(plan)], TABLES_PER_SCHEMA - len(own))
        yield f"CREATE SCHEMA {schema}"
    chance.shuffle(plans)
    for start in range(0, len(plans), 100):
        yield ";".join(_create(plan, chance) for plan in plans[start : start + 100])
    for start in range(0, len(plans), 100):
        yield ";".join(link for plan in plans[start : start + 100] if plan.has_keys for link in _links(plan))


def _lines(name: str) -> list[str]:
    return [line for line in (HERE / name).read_text(encoding="utf-8").splitlines() if not line.startswith("#")]


def _core() -> Iterator[Plan]:
    schema, has_keys = "", True
    for line in _lines("tables.txt"):
        if line.startswith("["):
            schema, has_keys = line[1:].partition("]")[0], "no keys" not in line
            continue
        name, comment, columns = (part.strip() for part in line.split("|"))
        plan = Plan(schema, name, comment, [], has_keys)
        for column in columns.split(", "):
            label, *rest = re.split("([>:])", column, maxsplit=1)
            plan.columns.append(label)
            if rest:
                (plan.links if rest[0] == ">" else plan.remarks)[label] = rest[1]
        yield plan


def _around(plan: Plan) -> Iterator[Plan]:
    for pattern in COPIES:
        yield Plan(plan.schema, pattern.format(plan.name), "", plan.columns, False)
    for pattern, columns in SIDE_TABLES.items():
        key = plan.columns[0]
        labels = ["entry_id", key, *columns.split(", ")]
        yield Plan(plan.schema, pattern.format(plan.name), "", labels, plan.has_keys, {key: plan.name})


def _create(plan: Plan, chance: random.Random) -> str:
    table, keys = f'{plan.schema}."{plan.name}"', {plan.columns[0], *plan.links}
    labels = dict.fromkeys([*plan.columns, *chance.sample(FILLING.split(), chance.randint(4, 9))])
    parts = [f'"{label}" {"bigint" if label in keys else _type(label)}' for label in labels]
    parts += [f'PRIMARY KEY ("{plan.columns[0]}")'] * plan.has_keys
    comments = [f"COMMENT ON TABLE {table} IS $${plan.comment}$$"] * bool(plan.comment)
    comments += [f'COMMENT ON COLUMN {table}."{label}" IS $${text}$$' for label, text in plan.remarks.items()]
    return ";".join([f"CREATE TABLE {table} ({', '.join(parts)})", *comments])


def _links(plan: Plan) -> Iterator[str]:
    for column, target in plan.links.items():
        schema, _, name = target.rpartition(".")
        table = f'{plan.schema}."{plan.name}"'
        yield f'ALTER TABLE {table} ADD FOREIGN KEY ("{column}") REFERENCES {schema or plan.schema}."{name}"'


def _type(label: str) -> str:
    return next((kind for pattern, kind in TYPES.items() if re.search(pattern, label)), "varchar(80)")
