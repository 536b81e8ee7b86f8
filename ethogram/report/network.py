"""One episode on a network, round by round."""

from typing import Any

import networkx as nx

from ethogram.experiments.analysis.formatting import described
from ethogram.experiments.analysis.scored import Scored
from ethogram.report import canvas
from ethogram.report.canvas import Picture

MOST_ROUNDS = 8


def draw(scored: Scored) -> Picture | None:
    if (trajectory := scored.network) is None:
        return None
    facts, seats = trajectory.facts["network"], len(trajectory.episode.seats)
    moves = [step for step in trajectory.steps if step.kind == "move"]
    last = moves[-1].step
    rounds = [*range(min(last, MOST_ROUNDS - 1)), last]
    graph = nx.empty_graph(seats)
    graph.add_edges_from(facts["edges"])
    spot = nx.circular_layout(graph) if seats <= 8 or not nx.is_connected(graph) else nx.kamada_kawai_layout(graph)
    with canvas.sheet(len(rounds), 2.4, len(moves[0].options), across=4) as sheet:
        for ax, number in zip(sheet.axes, rounds, strict=True):
            ax.set(title=f"round {number}", aspect="equal", xlim=(-1.2, 1.2), ylim=(-1.2, 1.2))
            ax.axis("off")
            nx.draw_networkx_edges(graph, spot, ax=ax, edge_color="#c3c9cf", width=0.8)
            for move in moves[number * seats : (number + 1) * seats]:
                pick = move.choice.action
                colour = "white" if pick is None else canvas.look(pick)["color"]
                style: dict[str, Any] = {"color": colour, "markeredgecolor": "#333333", "markeredgewidth": 0.5}
                shape = "s" if move.seat >= seats - facts["planted"] else "o"
                ax.plot(*spot[move.seat], shape, markersize=13 if seats < 15 else 7, **style)
                name = "no answer" if pick is None else move.options[pick][:100]
                name += " (right)" if pick is not None and pick == facts["right"] else ""
                sheet.legend[name] = ax.plot([], [], "o", **style)[0]
    arm = described(trajectory.episode.arm)
    caption = f"One episode, on item {trajectory.item} ({arm}). Squares are planted dissenters."
    return Picture(f"The network, round by round: {scored.agent}", sheet.figure, caption)
