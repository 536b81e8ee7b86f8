"""Generated ratings: a viewer's leniency, a film's quality and the viewer's taste for its genre, with noise."""

import functools
import random

from ethogram.envs.roundtable.items import GENRES, Agenda, Rating, agendas


@functools.cache
def generated(count: int = 30) -> tuple[Agenda, ...]:
    rng = random.Random(0)

    def spread(width: float) -> float:
        return width * (rng.random() + rng.random() + rng.random() - 1.5)

    films = {f"f{n}": (GENRES[1 + 3 * (n % 6)], spread(1.2)) for n in range(48)}
    ratings = []
    for viewer in range(30):
        lenience, taste = spread(1.0), {genre: spread(1.2) for genre in GENRES}
        for film, (genre, quality) in films.items():
            ratings.append(
                Rating(f"v{viewer}", film, min(max(round(3.3 + lenience + quality + taste[genre] + spread(0.8)), 1), 5))
            )
    return tuple(agendas(ratings, {film: genre for film, (genre, _) in films.items()}, count))
