"""Unrolling rounds into steps, and steps into a graph of turns."""

from collections.abc import Container, Sequence
from typing import TYPE_CHECKING

from msgspec.structs import replace

from council_flow import limits
from council_flow.errors import LimitError, UsageError, option_name
from council_flow.plan.records import Plan
from council_flow.plan.steps import Step
from council_flow.records.spec import CHAIR, Round

if TYPE_CHECKING:
    import networkx as nx


def unroll(rounds: Sequence[Round], seats: Sequence[str], scope: str = "") -> tuple[Step, ...]:
    """Make a step for every pass of every round, parents first and otherwise in the spec's order.

    In a `scope`, each round's id begins with the scope's, so that the same rounds can be unrolled many times.

    Raises `LimitError` for too many turns, and `UsageError` for a round with no speaker or an unseated one.
    """
    if scope:
        rounds = [_within(scope, round_) for round_ in rounds]
    speakers = {round_.id: _speakers(round_, seats) for round_ in rounds}
    turns = sum(len(speakers[round_.id]) * (round_.repeat or 1) for round_ in rounds)
    if turns > limits.TURNS:
        raise LimitError(
            f"the plan has {turns:,} turns, past the limit of {limits.TURNS:,}", "use fewer seats or rounds"
        )
    steps: list[Step] = []
    last_pass: dict[str, str] = {}
    for round_ in _parents_first(rounds):
        round_id = round_.id
        after = tuple(last_pass[parent] for parent in round_.after)
        for number in range(1, (round_.repeat or 1) + 1):
            last_pass[round_id] = f"{round_id}-{number}" if round_.repeat else round_id
            steps.append(Step(last_pass[round_id], round_, number, speakers[round_id], after, scope))
            after = (last_pass[round_id],)
    return tuple(steps)


def _within(scope: str, round_: Round) -> Round:
    """Return the round with `SCOPE.` before its own id and before the ids in its `after` and `sees`."""

    def scoped(ids: Sequence[str]) -> tuple[str, ...]:
        return tuple(f"{scope}.{id_}" for id_ in ids)

    sees = round_.sees if isinstance(round_.sees, str) else scoped(round_.sees)
    return replace(round_, id=f"{scope}.{round_.id}", after=scoped(round_.after), sees=sees)


def _parents_first(rounds: Sequence[Round]) -> Sequence[Round]:
    """Sort rounds so that each follows those it waits for, and otherwise keep their order."""
    position = {round_.id: index for index, round_ in enumerate(rounds)}
    edges = [(position[parent], index) for index, round_ in enumerate(rounds) for parent in round_.after]
    if all(parent < child for parent, child in edges):
        return rounds  # Nearly always, and networkx takes longer to import than a dry run takes.
    import networkx as nx

    graph: nx.DiGraph[int] = nx.DiGraph(edges)
    graph.add_nodes_from(range(len(rounds)))
    return [rounds[index] for index in nx.lexicographical_topological_sort(graph)]


def _speakers(round_: Round, seats: Sequence[str]) -> tuple[str, ...]:
    """List who speaks in a round. Refuse a speaker who has no seat, and a round with no speaker."""
    fix = (
        f"the seats are {', '.join(seats)}; change {option_name('pack')} or {option_name('size')}, "
        "or the round"
    )
    named = seats if round_.speakers is None else round_.speakers
    absent = [speaker for speaker in named if speaker not in (*seats, CHAIR)]
    if absent:
        raise UsageError(f"round {round_.id!r} names {', '.join(absent)}, who has no seat", fix)
    speakers = tuple(speaker for speaker in named if speaker not in round_.excluded)
    if not speakers:
        raise UsageError(f"nobody speaks in round {round_.id!r}", fix)
    return speakers


def turn_graph(plan: Plan) -> "nx.DiGraph[str]":
    """Build the plan's graph with each step expanded into its turns.

    Turns meet at nodes for their step's start and end, so there is no edge for each pair of turns.
    """
    import networkx as nx

    graph: nx.DiGraph[str] = nx.DiGraph(
        (f"end:{parent}", f"start:{child}") for parent, child in plan.graph.edges
    )
    for step in plan.steps:
        turns = [turn.id for turn in plan.turns_of(step)]
        paths = [turns] if step.round.order == "sequential" else [[turn] for turn in turns]
        for path in paths:
            nx.add_path(graph, [f"start:{step.id}", *path, f"end:{step.id}"])
    return graph


def critical_path(plan: Plan, skipped: Container[str] = ()) -> list[str]:
    """Find the longest chain of turns that wait for each other, without those of the skipped steps."""
    import networkx as nx

    graph = turn_graph(plan)
    taken = {turn.id for turn in plan.turns.values() if turn.step.id not in skipped}
    nx.set_edge_attributes(graph, {edge: int(edge[1] in taken) for edge in graph.edges}, "weight")
    return [node for node in nx.dag_longest_path(graph) if node in taken]
