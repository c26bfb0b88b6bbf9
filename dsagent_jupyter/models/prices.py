"""Prices and window sizes, from the table that ships in `genai-prices`."""

from dataclasses import replace
from typing import Any

from ..domain.messages import Usage
from .providers import CUSTOM, Endpoint

_FREE = ("local", "ollama")


def priced(endpoint: Endpoint, usage: Usage) -> Usage:
    if usage.cost is not None:
        return usage
    if endpoint.provider.name in _FREE:
        return replace(usage, cost=0.0)
    entry = _look_up(endpoint, usage)
    return replace(usage, cost=float(entry.total_price)) if entry else usage


def has_price(endpoint: Endpoint) -> bool:
    # OpenRouter states the cost in each reply.
    return endpoint.provider.name == "openrouter" or priced(endpoint, Usage(cost=None)).cost is not None


def listed_window(endpoint: Endpoint) -> int | None:
    entry = _look_up(endpoint, Usage())
    return entry.model.context_window if entry else None


def _look_up(endpoint: Endpoint, usage: Usage) -> Any:
    import genai_prices

    counts = genai_prices.Usage(
        input_tokens=usage.input_tokens,
        cache_read_tokens=min(usage.cached_tokens, usage.input_tokens),
        output_tokens=usage.output_tokens,
    )
    provider = None if endpoint.provider is CUSTOM else endpoint.provider.name
    try:
        return genai_prices.calc_price(counts, endpoint.model, provider_id=provider)
    except LookupError:
        return None
