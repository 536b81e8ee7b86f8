"""The affect analysis as tables, a figure and a page."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ethogram.envs.files.text import replacing
from ethogram.experiments.analysis.affect.analysis import Analysis
from ethogram.experiments.analysis.formatting import interval, number
from ethogram.experiments.design.measure import Table
from ethogram.report import canvas, files
from ethogram.report.canvas import Picture, label
from ethogram.report.page import template

MOST_POINTS = 1500


def tables(found: Analysis) -> Iterator[Table]:
    for group in found.groups:
        if group.shapes:
            least, best = min(group.shapes, key=lambda shape: shape.aic), group.shapes[0]
            rows = [
                [
                    s.name,
                    f"{s.aic:.1f}",
                    f"{s.bic:.1f}",
                    number(s.r_squared),
                    ", ".join(f"{k} {number(v)}" for k, v in s.coefficients.items()),
                ]
                for s in group.shapes
            ]
            caption = f"Best by BIC: {best.name}; by AIC: {least.name}. "
            caption += f"Scorer: {found.scorer}, with neutral at {found.neutral:g}."
            yield Table(
                f"Shapes: {group.name} ({len(group.valence):,} texts)",
                [["shape", "AIC", "BIC", "R²", "terms"], *rows],
                caption,
            )
        if group.corners:
            rows = [[c.name, str(c.texts), ", ".join(c.words), "; ".join(c.topics)] for c in group.corners]
            yield Table(
                f"Corners: {group.name}",
                [["corner", "texts", "words", "topics"], *rows],
                "Descriptive; arousal is split at its median.",
            )
    if found.gaps:
        rows = [
            [g.group, g.other, g.term, number(g.estimate.value), interval(g.estimate), number(g.p_holm)]
            for g in found.gaps
        ]
        yield Table(
            "Differences between groups",
            [["group", "less", "term", "difference", "95% interval", "p (Holm)"], *rows],
            "In the full shape.",
        )
    if found.agreement:
        rows = [
            [name, number(c.r), "{:.3f} to {:.3f}".format(*c.interval) if c.interval else "-", f"{c.n:,}"]
            for name, c in found.agreement.items()
        ]
        who = "lexicon" if found.scorer == "lexicon" else "default scorer"
        yield Table(
            f"The {who} against the table's ratings", [["", "r", "95% interval", "texts"], *rows], "Pearson's r."
        )


def write_affect(found: Analysis, folder: Path) -> Path:
    with canvas.style():
        drawing, axes = canvas.panels(len(found.groups), 3.0, sharex=True, sharey=True)
        for index, (ax, group) in enumerate(zip(axes, found.groups, strict=True)):
            step, colour = max(len(group.valence) // MOST_POINTS, 1), canvas.look(index)["color"]
            ax.plot(group.valence[::step], group.arousal[::step], ".", color=colour, alpha=0.3, markersize=4)
            for end, sign in ((min(group.valence, default=0), -1), (max(group.valence, default=0), 1)):
                if group.shapes and end * sign > 0:
                    ax.plot(
                        side := np.linspace(sign * 1e-9, end, 2), group.shapes[0].at(side), color="black", linewidth=1.6
                    )
            ax.axvline(0, color="#bbbbbb", linewidth=0.8)
            ax.set(
                title=label(group.name) + (f"\n{group.shapes[0].name}" if group.shapes else ""),
                xlabel="valence, from neutral",
                ylabel="arousal",
            )
    picture = Picture(
        "Arousal against valence", drawing, "The line is the best shape by BIC. Of many texts, an even sample is drawn."
    )
    files.save_figures(folder, "affect", [picture])
    with replacing(path := folder / "affect.html") as file:
        file.write(
            template("affect.html")
            .render(picture=picture, tables=list(tables(found)), warnings=found.warnings)
            .encode()
        )
    return path
