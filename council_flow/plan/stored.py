"""What a run stores of its plan."""

from collections.abc import Mapping
from typing import Any, Literal

from msgspec import field

from council_flow.plan import output
from council_flow.plan.inner_records import InnerCouncil, Sitting
from council_flow.plan.steps import Scope, Seat, Step
from council_flow.record import Record
from council_flow.records.change import Change
from council_flow.records.conclusions import Conclusion
from council_flow.records.groups import Group
from council_flow.records.memory import Memory
from council_flow.records.sources import Source
from council_flow.records.spec import Document, Format, Model, Round, Settings


class Standing(Record):
    """The result of an earlier run's last ballot, for a follow-up to be compared with."""

    round: Round
    choice: str | None
    count: str
    choices: Mapping[str, str]
    """By seat."""


class FollowUp(Record):
    """What ties a run to the closed one that it continues. Its question is its last piece of context."""

    parent: str
    """That run's directory, from the project's root if it lies there."""
    recaps: tuple[int, ...]
    """The places in its context of the earlier discussions, one for each run before it in the chain."""
    before: Standing | None = None
    answering: Round | None = None
    """The round that gave the first run's answer, if its council has `output.answer`."""
    passages: Mapping[str, Source] = field(default_factory=dict)
    """Where each passage that earlier lookups found lies, by the name of the document that holds its text."""
    conclusions: tuple[Conclusion, ...] = ()
    """What each run before it in the chain concluded, the first one first."""


class StoredPlan(Settings, dict=True):
    """The fields of a `Plan`, which derives everything else from them."""

    name: str
    sha256: str
    topic: str
    seats: tuple[Seat, ...]
    unrolled: tuple[Step, ...] = field(name="stages")
    """Every pass of the spec's rounds, parents first. `steps` adds those that `output:` compiles to."""
    chair: tuple[Model, ...]
    format: Format
    templates: Mapping[str, str]
    seed: int
    project: str
    """The folder that holds `.council/`."""
    original_ask: str = ""
    context: tuple[Document, ...] = ()
    inputs: Mapping[str, str] = field(default_factory=dict)
    options: Literal["auto"] | tuple[str, ...] = ()
    """`auto` only when a round needs options."""
    options_before: str = ""
    """The id of the step just before which the chair lists them, if that is not at the start."""
    pack: str | None = None
    """The pack that was seated, such as `product+engineering`."""
    pack_reason: str = ""
    """Why, when the topic was routed."""
    assessors: Mapping[str, tuple[Model, ...]] = field(default_factory=dict)
    """The models of each speaker who assesses the synthesis, by the name of its kind of reply."""
    report_template: str | None = None
    min_score: int = 70
    chair_prompt: str | None = output.SYNTHESIS
    """The template of the synthesis, or `None` for a council that has none."""
    answer_rounds: tuple[str, ...] = ()
    """The ids of the rounds whose latest message is the answer, if the spec names any."""
    schema: Mapping[str, Any] | None = None
    """The user's `--schema`. With one, the last step gives the answer as JSON that follows it."""
    history: tuple[Document, ...] = ()
    """The chat that led up to the topic, oldest first. Each message bears its role as its name."""
    scopes: tuple[Scope, ...] = ()
    """The documents and options of each map's copies and each inner council. The run's own are not here."""
    aliases: Mapping[str, Model] = field(default_factory=dict)
    """The spec's models by name, so that `advance --model` can name them too."""
    library: tuple[str, ...] = ()
    """The files, folders and globs that research rounds look in, from `library_root`."""
    library_root: str = ""
    """The project's folder, which a run with a library has to record."""
    withheld: tuple[str, ...] = ()
    """The files, folders and globs that no lookup may reach: private context, and a file of cases."""
    tracked: bool = False
    """Whether every lookup reaches only the files that git tracks."""
    tools: Mapping[str, str] = field(default_factory=dict)
    """Each `SERVER/TOOL` that the user granted, with what it says of itself once it has been asked."""
    web: bool = False
    """Whether the user granted the lookups `web` and `open`."""
    usd_per_search: float = 0.0
    """The price of a web search when the plan was compiled. No search is made at a higher one."""
    encoding: str | None = None
    """The user's `--encoding`, by which a resumed run reads its library as it did at the start."""
    topic_notices: tuple[str, ...] = ()
    """What was left out of the file that the topic was read from. The command said so as it read the file."""
    follow_up: FollowUp | None = None
    change: Change | None = None
    """The change under review. The topic is its text."""
    memory: Memory | None = None
    """What a review takes from `--previous` and `--dismiss`, and what it keeps for the next one."""
    touched_by_change: tuple[str, ...] = ()
    """The files of the council and its settings that the topic's diff touches. A gate refuses any."""
    groups: tuple[Group, ...] = ()
    councils: tuple[InnerCouncil, ...] = ()
    """The inner councils at any depth."""
    sittings: tuple[Sitting, ...] = ()
    inner_library: tuple[str, ...] = ()
    """The entries of `library` that came from inner councils' specs. The outer council may not read them."""
