"""PostgreSQL's catalogue, whole, in two queries that lock no table."""

import json
from collections import defaultdict
from functools import cache
from typing import Any

from .tables import Column, ForeignKey, Reader, Table, path_of

_FIRST_USER_OID = 16384
# Every change rewrites a catalogue row, and so its xmin. Estimates are updated in place, and count once they have
# moved by a quarter or so. Other sessions' temporary tables come and go.
_SIGNATURE = f"""
    WITH lasting AS (
        SELECT oid, xmin, reltuples FROM pg_class
        WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND relpersistence <> 't' AND oid >= {_FIRST_USER_OID})
    SELECT (SELECT sum(xmin::text::bigint + floor(4 * ln(reltuples + 2))) FROM lasting),
        (SELECT sum(a.xmin::text::bigint) FROM pg_attribute a JOIN lasting ON a.attrelid = lasting.oid AND attnum > 0),
        (SELECT sum(k.xmin::text::bigint) FROM pg_constraint k JOIN lasting ON k.conrelid = lasting.oid),
        (SELECT sum(xmin::text::bigint) FROM pg_description WHERE objoid >= {_FIRST_USER_OID}),
        (SELECT sum(xmin::text::bigint) FROM pg_namespace WHERE nspname !~ '^pg_')"""
_TABLES = """
    SELECT c.oid, nullif(n.nspname, current_schema()), c.relname, c.relkind = 'v', c.reltuples, d.description,
        (SELECT json_agg(json_build_array(attname, format_type(atttypid, NULL), e.description) ORDER BY attnum)::text
         FROM pg_attribute LEFT JOIN pg_description e
            ON e.objoid = attrelid AND e.classoid = 'pg_class'::regclass AND e.objsubid = attnum
         WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped)
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    LEFT JOIN pg_description d ON d.objoid = c.oid AND d.classoid = 'pg_class'::regclass AND d.objsubid = 0
    WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition
        AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'
        AND has_schema_privilege(n.oid, 'USAGE') AND has_any_column_privilege(c.oid, 'SELECT')"""
_NAMES = """to_json(array(
    SELECT attname FROM unnest({numbers}) WITH ORDINALITY u(number, place)
    JOIN pg_attribute ON attrelid = {table} AND attnum = number ORDER BY place))::text"""
_KEYS = f"""
    SELECT conrelid, confrelid, {_NAMES.format(numbers="conkey", table="conrelid")},
        {_NAMES.format(numbers="confkey", table="confrelid")}
    FROM pg_constraint WHERE contype IN ('p', 'f') ORDER BY oid"""
_SHORTER = {
    "character varying": "varchar",
    "timestamp without time zone": "timestamp",
    "timestamp with time zone": "timestamptz",
}


class PostgresReader(Reader):
    def __init__(self, connection: Any) -> None:
        self._query = connection.exec_driver_sql
        preparer = connection.dialect.identifier_preparer
        doubles_percent = connection.dialect.paramstyle in ("format", "pyformat")
        self._quote = cache(lambda name: preparer.quote(name).replace("%%" if doubles_percent else "%", "%"))

    def signature(self) -> object:
        return tuple(self._query(_SIGNATURE).one())

    def tables(self) -> list[Table]:
        # The planner overrates these queries, and compiling them takes longer than running them.
        self._query("SELECT set_config(name, 'off', true) FROM pg_settings WHERE name = 'jit'").all()
        quote, rows = self._quote, self._query(_TABLES).all()
        names = {oid: (quote(schema) if schema else "", quote(name)) for oid, schema, name, *_ in rows}
        primary, foreign = {}, defaultdict(list)
        for oid, target, columns, targets in self._query(_KEYS).all():
            own, theirs = (tuple(map(quote, json.loads(part))) for part in (columns, targets))
            if not target:
                primary[oid] = own
            elif target in names:
                foreign[oid].append(ForeignKey(own, path_of(*names[target]), theirs))
        return [
            Table(
                *names[oid],
                tuple(
                    Column(quote(c), _SHORTER.get(kind, kind), say or "")
                    for c, kind, say in json.loads(columns or "[]")
                ),
                comment or "",
                primary.get(oid, ()),
                tuple(foreign[oid]),
                int(estimate) if estimate > 0 else None,  # A table that was never analysed has 0 or -1.
                is_view,
            )
            for oid, _, _, is_view, estimate, comment, columns in rows
        ]
