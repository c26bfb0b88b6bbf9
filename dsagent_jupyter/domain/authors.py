"""The names under which the roles of a workflow speak."""

from enum import StrEnum


class Author(StrEnum):
    PLAN_MAKER = "plan_maker_agent"
    PLAN_REVIEWER = "plan_reviewer_agent"
    PLAN_CONFIRMATION = "plan_review_confirmation_agent"
    PLAN_PARSER = "high_level_plan_parser"
    ORCHESTRATOR = "stage_orchestrator"
    CODER = "coding_agent"
    REVIEWER = "review_agent"
    CONFIRMATION = "implementation_review_confirmation_agent"
    CHECKER = "success_criteria_checker"
    REFLECTOR = "stage_reflector"
    SUMMARY = "summary_agent"
