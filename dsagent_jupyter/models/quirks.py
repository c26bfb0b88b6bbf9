"""The one table of what differs between providers, and between the models of one provider."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

Fields = Mapping[str, Any]
LEVELS = ("low", "medium", "high")


@dataclass(frozen=True)
class Provider:
    name: str
    url: str = ""
    key_variables: tuple[str, ...] = ()
    url_variable: str = ""
    url_path: str = ""
    """Added to an address that was given without it."""
    default_model: str = ""
    bare_prefixes: tuple[str, ...] = ()
    on_openrouter: bool = False
    sign_in: Literal["", "entra", "aws", "google"] = ""
    """Whose SDK finds the user's credentials when there is no key."""
    sign_in_module: str = ""
    """Comes with the extra that has the provider's name."""
    region_variables: tuple[str, ...] = ()
    project_variables: tuple[str, ...] = ()
    header_variables: tuple[tuple[str, str], ...] = ()
    """Headers that are sent if the user sets their variable."""
    model_prefix: str = ""
    """Added to a model's name that has no maker in front."""

    wire: Literal["chat", "responses", "messages"] = "chat"
    cap_parameter: str = "max_tokens"
    default_cap: int | None = None
    """For the Messages API, which insists on one."""
    vision: bool = True
    """True where some models have it: a refusal switches images off."""
    summary: Fields = field(default_factory=dict, compare=False)
    """What asks for a summary of the reasoning."""
    efforts: Mapping[str, Fields] = field(default_factory=dict, compare=False)
    reasoning_field: str = ""
    """Where Chat Completions takes the reasoning back."""
    needs_reasoning: bool = False
    """That field must be there even when it is empty."""
    marks_cache: bool = False
    """Nothing is cached unless the request says up to where."""
    binds_reasoning: bool = False
    """Replayed reasoning is refused once anything before it has changed."""

    priced_as: str | None = None
    """Its id in `genai-prices`; None to go by the model's name."""
    billing: Literal["listed", "stated", "free"] = "listed"
    window: int | None = None
    """To assume, whatever the model could do."""
    is_catalogued: bool = False
    """/models gives each model's window."""
    is_ollama: bool = False
    """/api/ps gives the window, and /api/tags the models that run elsewhere."""
    search: Literal["", "responses", "openrouter"] = ""
    draws: bool = False

    by_model: tuple[tuple[str, Fields], ...] = field(default=(), compare=False)
    """Patterns of model names, with what differs for them. Later ones win."""

    def for_model(self, model: str) -> "Provider":
        changes = {name: v for pattern, row in self.by_model if re.search(pattern, model) for name, v in row.items()}
        return replace(self, **changes)


def _gemini(**thinking: Any) -> Fields:
    return {"extra_body": {"google": {"thinking_config": thinking}}}


_BUDGETS = dict(zip(LEVELS, (1024, 8192, 24_576), strict=True))
_FLAT_EFFORTS = {level: {"reasoning_effort": level} for level in ("none", *LEVELS)}
_NESTED_EFFORTS = {level: {"reasoning": {"effort": level}} for level in ("none", *LEVELS)}
_NO_THINKING = {"none": {"thinking": {"type": "disabled"}}}
_ADAPTIVE = {"thinking": {"type": "adaptive", "display": "summarized"}}

_OPENAI: dict[str, Any] = {
    "wire": "responses",
    "cap_parameter": "max_output_tokens",
    "summary": {"reasoning": {"summary": "auto"}},
    "efforts": _NESTED_EFFORTS,
    "search": "responses",
    "draws": True,
    "by_model": ((r"^(chatgpt|gpt-[34])", {"summary": {}}),),
}
_CLAUDE: dict[str, Any] = {
    "wire": "messages",
    "cap_parameter": "max_tokens",
    "default_cap": 32_000,
    "marks_cache": True,
    "binds_reasoning": True,
    "summary": _ADAPTIVE,
    "efforts": _NO_THINKING | {level: {**_ADAPTIVE, "output_config": {"effort": level}} for level in LEVELS},
}
_OLDER_CLAUDE: tuple[tuple[str, Fields], ...] = (
    # These think only when asked to, and until 4.6 only within a budget.
    (r"claude-(3|[a-z]+-4)", {"summary": {}}),
    (
        r"claude-(3|[a-z]+-4(?![-.][6-9]))",
        {
            "efforts": _NO_THINKING
            | {e: {"thinking": {"type": "enabled", "budget_tokens": n}} for e, n in _BUDGETS.items()}
        },
    ),
    (r"claude-3(?![-.]7)", {"default_cap": 4096, "efforts": {}}),
)
# Gemini refuses `reasoning_effort` beside a `thinking_config`, and only that asks for summaries.
_GEMINI: dict[str, Any] = {
    "summary": _gemini(include_thoughts=True),
    "efforts": _FLAT_EFFORTS | {level: _gemini(thinking_level=level) for level in LEVELS},
}
_GEMINI_MODELS: tuple[tuple[str, Fields], ...] = (
    (r"gemini-", _GEMINI),
    (r"gemini-2", {"efforts": _FLAT_EFFORTS | {e: _gemini(thinking_budget=n) for e, n in _BUDGETS.items()}}),
)

PROVIDERS = {
    provider.name: provider
    for provider in (
        Provider(
            "openai",
            "https://api.openai.com/v1",
            ("OPENAI_API_KEY",),
            url_variable="OPENAI_BASE_URL",
            default_model="gpt-6.2-sol",
            bare_prefixes=("gpt-", "chatgpt-", "o1", "o3", "o4"),
            on_openrouter=True,
            priced_as="openai",
            **_OPENAI,
        ),
        Provider(
            "anthropic",
            "https://api.anthropic.com/v1",
            ("ANTHROPIC_API_KEY",),
            url_variable="ANTHROPIC_BASE_URL",
            url_path="/v1",
            default_model="claude-sonnet-5-6",
            bare_prefixes=("claude-",),
            on_openrouter=True,
            priced_as="anthropic",
            by_model=_OLDER_CLAUDE,
            **_CLAUDE,
        ),
        Provider(
            "google",
            "https://generativelanguage.googleapis.com/v1beta/openai",
            ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
            default_model="gemini-3.8-flash",
            bare_prefixes=("gemini-",),
            on_openrouter=True,
            cap_parameter="max_completion_tokens",
            efforts=_FLAT_EFFORTS,
            priced_as="google",
            by_model=_GEMINI_MODELS,
        ),
        Provider(
            "openrouter",
            "https://openrouter.ai/api/v1",
            ("OPENROUTER_API_KEY",),
            url_variable="OPENROUTER_API_BASE",
            default_model="openai/gpt-6.1-sol",
            cap_parameter="max_completion_tokens",
            efforts=_NESTED_EFFORTS,
            priced_as="openrouter",
            header_variables=(("HTTP-Referer", "OR_SITE_URL"), ("X-Title", "OR_APP_NAME")),
            billing="stated",
            is_catalogued=True,
            search="openrouter",
            by_model=((r"anthropic/", {"marks_cache": True, "binds_reasoning": True}),),
        ),
        Provider(
            "azure",
            "",
            ("AZURE_OPENAI_API_KEY",),
            url_variable="AZURE_OPENAI_ENDPOINT",
            url_path="/openai/v1",
            sign_in="entra",
            sign_in_module="azure.identity",
            priced_as="azure",
            **_OPENAI,
        ),
        Provider(
            "deepseek",
            "https://api.deepseek.com/v1",
            ("DEEPSEEK_API_KEY",),
            default_model="deepseek-v4-pro",
            bare_prefixes=("deepseek-",),
            on_openrouter=True,
            vision=False,
            efforts=_FLAT_EFFORTS | _NO_THINKING,
            reasoning_field="reasoning_content",
            needs_reasoning=True,
            priced_as="deepseek",
        ),
        Provider(
            "bedrock",
            "https://bedrock-runtime.{region}.amazonaws.com",
            ("AWS_BEARER_TOKEN_BEDROCK",),
            url_variable="AWS_ENDPOINT_URL_BEDROCK_RUNTIME",
            sign_in="aws",
            sign_in_module="botocore",
            region_variables=("AWS_REGION", "AWS_DEFAULT_REGION"),
            cap_parameter="max_completion_tokens",
            efforts=_FLAT_EFFORTS,
            priced_as="aws",
            # An application's inference profile does not say which model it is, and only Claude's API takes one.
            by_model=((r"claude|application-inference-profile", _CLAUDE), *_OLDER_CLAUDE),
        ),
        Provider(
            "vertex",
            "https://{region}-aiplatform.googleapis.com",
            url_variable="GOOGLE_VERTEX_BASE_URL",
            url_path="/v1",
            sign_in="google",
            sign_in_module="google.auth",
            region_variables=("GOOGLE_CLOUD_LOCATION", "CLOUD_ML_REGION"),
            project_variables=("GOOGLE_CLOUD_PROJECT", "ANTHROPIC_VERTEX_PROJECT_ID"),
            model_prefix="google/",
            efforts=_FLAT_EFFORTS,
            priced_as="google",
            by_model=(*_GEMINI_MODELS, (r"claude", {**_CLAUDE, "model_prefix": ""}), *_OLDER_CLAUDE),
        ),
        Provider(
            "ollama",
            "http://127.0.0.1:11434/v1",
            url_variable="OLLAMA_HOST",
            url_path="/v1",
            efforts=_FLAT_EFFORTS,
            reasoning_field="reasoning",
            billing="free",
            window=4096,
            is_ollama=True,
        ),
        Provider("local", vision=False, billing="free"),
    )
}
CUSTOM = Provider(
    "custom", cap_parameter="max_completion_tokens", efforts=_FLAT_EFFORTS, search="responses", draws=True
)
IRREGULAR_HOSTS = {
    "global-aiplatform.googleapis.com": "aiplatform.googleapis.com",
    "us-aiplatform.googleapis.com": "aiplatform.us.rep.googleapis.com",
    "eu-aiplatform.googleapis.com": "aiplatform.eu.rep.googleapis.com",
}
