"""What `-m` changes in a plan that is already compiled."""

from council_flow import compile_spec, load_spec
from council_flow.plan.change_models import with_model_flags
from tests.compiler.councils import spec


def ids(plan):
    return [model.id for model in plan.models]


def test_the_checker_changes_with_everyone_or_by_name():
    plan = compile_spec(load_spec(spec([{"id": "one"}])), "T", check=True)
    assert ids(with_model_flags(plan, ["openai:new"], {})) == ["openai:new"]
    changed = with_model_flags(plan, ["checker=openai:new"], {})
    assert (changed.chair[0].id, changed.chains["checker"][0].id) == ("openai:m", "openai:new")


def test_an_alias_of_the_embedded_model_can_be_changed():
    plan = compile_spec(load_spec(spec([{"id": "one"}], models={"default": "small", "small": "local"})), "T")
    assert ids(with_model_flags(plan, ["small=openai:new"], {})) == ["openai:new"]
