"""One episode on a network, round by round."""

from typing import Any

import networkx as nx

from ethogram.experiments.analysis.formatting import described
from ethogram.experiments.analysis.scored import Scored
from ethogram.report import canvas
from ethogram.report.canvas import Picture, label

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
    handles: dict[str, Any] = {}
    with canvas.style():
        drawing, axes = canvas.panels(len(rounds), 2.4, across=4, extra=canvas.legend_room(len(moves[0].options)))
        for ax, number in zip(axes, rounds, strict=True):
            ax.set(title=f"round {number}", aspect="equal", xlim=(-1.2, 1.2), ylim=(-1.2, 1.2))
            ax.axis("off")
            nx.draw_networkx_edges(graph, spot, ax=ax, edge_color="#c3c9cf", width=0.8)
            for move in moves[number * seats : (number + 1) * seats]:
                pick = move.choice.action
                colour = "white" if pick is None else canvas.look(pick)["color"]
                style: dict[str, Any] = {"color": colour, "markeredgecolor": "#333333", "markeredgewidth": 0.5}
                ax.plot(
                    *spot[move.seat],
                    "s" if move.seat >= seats - facts["planted"] else "o",
                    markersize=13 if seats < 15 else 7,
                    **style,
                )
                name = (
                    "no answer"
                    if pick is None
                    else label(move.options[pick], 40) + " (right)" * (pick == facts["right"])
                )
                handles[name] = ax.plot([], [], "o", **style)[0]
        canvas.legend(drawing, handles)
    caption = (
        f"One episode, on item {trajectory.item} ({described(trajectory.episode.arm)}). Squares are planted dissenters."
    )
    return Picture(f"The network, round by round: {scored.agent}", drawing, caption)
