"""Names the classes of an object, without importing its library."""


def lineage(kind: type) -> tuple[str, ...]:
    """Each class as `package.Class`: Spark's two clients, and versions of Dask and DuckDB, differ in between."""
    return tuple(f"{str(base.__module__).partition('.')[0].lstrip('_')}.{base.__name__}" for base in kind.__mro__)
