"""Cases for the roundtable's rating task, from a table of ratings: MovieLens-100k's folder, or one of ours."""

import hashlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from ethogram.envs.errors import InputError
from ethogram.envs.files.reading import reading_of
from ethogram.envs.files.records import read_lines

CASES = 100
FEWEST_RATINGS = 3
GENRES = (
    *("unknown", "action", "adventure", "animation", "children's", "comedy", "crime"),
    *("documentary", "drama", "fantasy"),
    *("film noir", "horror", "musical", "mystery", "romance", "science fiction", "thriller", "war", "western"),
)


class Rating(NamedTuple):
    viewer: str
    film: str
    stars: float


@dataclass(frozen=True)
class Agenda:
    """One table's business. The economy takes from it only which goods are on the table."""

    id: str
    genre: str
    evidence: tuple[float, ...]
    """Means without the rating itself: the viewer's, the film's, and the viewer's in this genre."""
    truth: float

    @property
    def stratum(self) -> str:
        return str(round(self.truth))


def agendas(ratings: Sequence[Rating], genres: Mapping[str, str], count: int = CASES) -> list[Agenda]:
    """The same cases however the ratings are sorted."""
    pools: defaultdict[tuple[str, ...], list[Rating]] = defaultdict(list)

    def keys(rating: Rating) -> list[tuple[str, ...]]:
        return [("viewer", rating.viewer), ("film", rating.film), ("genre", rating.viewer, genres[rating.film])]

    for rating in ratings:
        for key in keys(rating):
            pools[key].append(rating)
    found: dict[str, Agenda] = {}
    for rating in sorted(ratings, key=lambda r: hashlib.sha256(f"{r.viewer} {r.film}".encode()).digest()):
        others = [[other.stars for other in pools[key] if other[:2] != rating[:2]] for key in keys(rating)]
        if min(map(len, others)) >= FEWEST_RATINGS:
            name = f"{rating.viewer}-{rating.film}"
            evidence = tuple(round(fmean(stars), 2) for stars in others)
            found[name] = Agenda(name, genres[rating.film], evidence, rating.stars)
        if len(found) == count:
            break
    return list(found.values())


def read_movielens(path: Path) -> list[Agenda]:
    """The folder with u.data and u.item. A film's genre is the first that it is marked with."""
    folder = reading_of(path).at(path.parent) if path.is_file() else path
    genres = {}
    for record in read_lines(folder / "u.item", ("film", "title", "date", "video", "url", *GENRES), "|"):
        genres[record.required("film")] = next((genre for genre in GENRES if record.text(genre) == "1"), GENRES[0])
    ratings = []
    for record in read_lines(folder / "u.data", ("viewer", "film", "rating")):
        ratings.append(Rating(record.required("viewer"), record.required("film"), record.number_in("rating")))
        if ratings[-1].film not in genres or not 1 <= ratings[-1].stars <= 5:
            raise record.error("should be a viewer, a film that u.item lists, and a rating from 1 to 5.")
    if not (found := agendas(ratings, genres)):
        raise InputError(
            f"{folder}: no rating has {FEWEST_RATINGS} others by its viewer in its genre, and as many of its film."
        )
    return found
