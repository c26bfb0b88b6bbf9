"""Prices and window sizes, from the table that ships in `genai-prices`."""

from dataclasses import replace
from typing import Any

from ..domain.messages import Usage
from .providers import Endpoint

STAND_IN_IMAGE_MODEL = "gpt-image-2.5-flare"
USUAL_IMAGE_TOKENS = 4160


def priced(endpoint: Endpoint, usage: Usage, searches: int = 0) -> Usage:
    if usage.cost is not None or endpoint.is_relayed:
        return usage
    if endpoint.provider.billing == "free":
        return replace(usage, cost=0.0)
    cached = min(usage.cached_tokens, usage.input_tokens)
    entry = _look_up(
        endpoint.provider.priced_as,
        endpoint.model,
        input_tokens=usage.input_tokens,
        cache_read_tokens=cached,
        cache_write_tokens=min(usage.cache_write_tokens, usage.input_tokens - cached),
        output_tokens=usage.output_tokens,
        web_searches=searches,
    )
    return replace(usage, cost=float(entry.total_price)) if entry else usage


def priced_image(model: str, usage: Usage) -> Usage:
    """Estimated if need be, since one unknown cost would switch `max_cost` off for the turn."""
    if not usage.output_tokens:
        usage = replace(usage, output_tokens=USUAL_IMAGE_TOKENS, estimated=True)
    counts = {"input_tokens": usage.input_tokens, "output_tokens": usage.output_tokens}
    counts["output_image_tokens"] = usage.output_tokens
    listed = _look_up("openai", model, **counts) if "image" in model else None
    entry = listed or _look_up("openai", STAND_IN_IMAGE_MODEL, **counts)
    return replace(usage, cost=float(entry.total_price) if entry else None, estimated=usage.estimated or not listed)


def has_price(endpoint: Endpoint) -> bool:
    return endpoint.provider.billing == "stated" or priced(endpoint, Usage(cost=None)).cost is not None


def listed_window(endpoint: Endpoint) -> int | None:
    """An OpenRouter slug may be listed without its variant, or only under its maker."""
    names = [(endpoint.provider.priced_as, endpoint.model)]
    if endpoint.provider.is_catalogued:
        slug = endpoint.model.partition(":")[0]
        maker, _, name = slug.partition("/")
        names += [(endpoint.provider.priced_as, slug), (maker, name)]
    entries = (_look_up(*name) for name in names)
    return next((entry.model.context_window for entry in entries if entry and entry.model.context_window), None)


def _look_up(provider: str | None, model: str, **counts: int) -> Any:
    import genai_prices

    try:
        usage = genai_prices.Usage(**{name: count for name, count in counts.items() if count})
        return genai_prices.calc_price(usage, model, provider_id=provider)
    except LookupError:
        return None
