"""No module imports itself by way of others, even inside a function or only for its types."""

import grimp
import networkx as nx

PACKAGE = "council_flow"


def test_the_modules_have_no_import_cycle():
    imports = grimp.build_graph(PACKAGE, cache_dir=None)
    graph = nx.DiGraph()
    # The package's own `__init__` is the front door, and loads the rest only when a name is asked for.
    for module in imports.modules - {PACKAGE}:
        for imported in imports.find_modules_directly_imported_by(module):
            graph.add_edge(module, imported)
    assert graph.has_edge("council_flow.runner.loop", "council_flow.runner.research")  # It is a lazy import.
    cycles = [sorted(modules) for modules in nx.strongly_connected_components(graph) if len(modules) > 1]
    assert cycles == []
