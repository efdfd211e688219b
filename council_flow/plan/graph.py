"""The DAG. Turns meet at a node for their round's end, so there is no edge per pair of turns."""

from collections.abc import Container, Sequence
from typing import TYPE_CHECKING

from council_flow import limits
from council_flow.errors import LimitError, UsageError
from council_flow.plan.records import JUDGE, OPTIONS, SYNTHESIS, Plan, Stage
from council_flow.records.spec import Round

if TYPE_CHECKING:
    import networkx as nx


def unroll(rounds: Sequence[Round], seats: Sequence[str]) -> tuple[Stage, ...]:
    """Every pass of every round, parents first and otherwise in the spec's order."""
    speakers = {round_.id: _speakers(round_, seats) for round_ in rounds}
    turns = sum(len(speakers[round_.id]) * (round_.repeat or 1) for round_ in rounds)
    if turns > limits.TURNS:
        raise LimitError(
            f"the plan has {turns:,} turns, past the limit of {limits.TURNS:,}", "use fewer seats or rounds"
        )
    stages: list[Stage] = []
    last_pass: dict[str, str] = {}
    for round_ in _parents_first(rounds):
        round_id = round_.id
        after = tuple(last_pass[parent] for parent in round_.after)
        for number in range(1, (round_.repeat or 1) + 1):
            last_pass[round_id] = f"{round_id}-{number}" if round_.repeat else round_id
            stages.append(Stage(last_pass[round_id], round_, number, speakers[round_id], after))
            after = (last_pass[round_id],)
    return tuple(stages)


def _parents_first(rounds: Sequence[Round]) -> Sequence[Round]:
    position = {round_.id: index for index, round_ in enumerate(rounds)}
    edges = [(position[parent], index) for index, round_ in enumerate(rounds) for parent in round_.after]
    if all(parent < child for parent, child in edges):
        return rounds  # Nearly always, and networkx takes longer to import than a dry run takes.
    import networkx as nx

    graph: nx.DiGraph[int] = nx.DiGraph(edges)
    graph.add_nodes_from(range(len(rounds)))
    return [rounds[index] for index in nx.lexicographical_topological_sort(graph)]


def _speakers(round_: Round, seats: Sequence[str]) -> tuple[str, ...]:
    fix = f"the seats are {', '.join(seats)}; change --pack or --size, or the round"
    named = seats if round_.speakers is None else round_.speakers
    if absent := [speaker for speaker in named if speaker not in seats]:
        raise UsageError(f"round {round_.id!r} names {', '.join(absent)}, who has no seat", fix)
    if speakers := tuple(speaker for speaker in named if speaker not in round_.excluded):
        return speakers
    raise UsageError(f"nobody speaks in round {round_.id!r}", fix)


def turn_graph(plan: Plan) -> "nx.DiGraph[str]":
    """Who waits for whom. The nodes that are not in `plan.turns` are the starts and ends of rounds."""
    import networkx as nx

    graph: nx.DiGraph[str] = nx.DiGraph()
    for stage in plan.stages:
        start, end = f"start:{stage.id}", f"end:{stage.id}"
        graph.add_edges_from((f"end:{parent}", start) for parent in stage.after)
        if OPTIONS in plan.turns and not stage.after:
            graph.add_edge(OPTIONS, start)
        turns = [turn.id for turn in plan.turns_of(stage)]
        for path in [turns] if stage.round.order == "sequential" else [[turn] for turn in turns]:
            nx.add_path(graph, [start, *path, end])
        graph.add_edge(end, SYNTHESIS)
    if plan.judge:
        graph.add_edge(SYNTHESIS, JUDGE)
    return graph


def critical_path(plan: Plan, skipped: Container[str] = ()) -> list[str]:
    """The longest chain of turns that must wait for each other, without those of the skipped stages."""
    import networkx as nx

    graph = turn_graph(plan)
    taken = {turn.id for turn in plan.turns.values() if turn.step not in skipped}
    nx.set_edge_attributes(graph, {edge: int(edge[1] in taken) for edge in graph.edges}, "weight")
    path = [node for node in nx.dag_longest_path(graph) if node in taken]
    return [OPTIONS, *path] if OPTIONS in plan.turns and path[0] != OPTIONS else path
