"""The typed replies of the roles. Since they are typed, no second call has to confirm or parse them."""

from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, Field

from ...agent.task import OutputType
from ...domain.board import Stage

MOST_ITEMS = 20


def _one_line(text: str) -> str:
    if not text.strip():
        raise ValueError("it is empty")
    return " ".join(text.split())


Line = Annotated[str, AfterValidator(_one_line)]


class PlannedStage(BaseModel):
    title: Line
    description: str = ""

    @property
    def stage(self) -> Stage:
        return Stage(self.title, " ".join(self.description.split()))


class PlanReply(BaseModel):
    stages: list[PlannedStage] = Field(min_length=1, max_length=MOST_ITEMS)
    success_criteria: list[Line] = Field(min_length=1, max_length=MOST_ITEMS)


class Review(BaseModel):
    approved: bool  # First: a small model that begins with a reason talks itself into a fault.
    reason: str


class Finding(BaseModel):
    criterion: int
    reason: str = ""
    met: bool
    cell: int | None = None
    quote: str | None = None
    file: str | None = None


class Check(BaseModel):
    findings: list[Finding] = Field(min_length=1)


class Reflection(BaseModel):
    reason: str
    stages: list[PlannedStage] | None = Field(None, max_length=MOST_ITEMS)


def output_type(reply: type[BaseModel]) -> OutputType:
    def parse(text: str) -> BaseModel:
        """Models like to put a sentence around their JSON."""
        return reply.model_validate_json(text[max(0, text.find("{")) : text.rfind("}") + 1 or None])

    return OutputType(_lean(reply.model_json_schema()), parse)


def _lean(schema: Any) -> Any:
    """Without the labels that only repeat each field's name."""
    if isinstance(schema, dict):
        return {key: _lean(value) for key, value in schema.items() if key != "title" or isinstance(value, dict)}
    return schema
