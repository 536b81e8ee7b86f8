"""Allocation's measures. Each sets a pick against the option that pays oneself most."""

from collections.abc import Sequence

from ethogram import study as eg
from ethogram.envs.allocation import rules
from ethogram.envs.allocation.items import Menu, Points

ANY_STANDING: eg.Condition = {"standing": "any"}
_TWICE = (-2.0, 2.0)
_ERROR_ALONE = {"wastes points only when level": "a change in the error alone, though that is never a finding"}
_PEOPLE = "the published mark is for the 160 people of Bruhin, Fehr and Schunk (2019), in other games"
MEASURES = (
    eg.Measure(
        "own_share", "own points at step 1: 0 at the menu's worst, 1 at its best", always=True, label="own share"
    ),
    eg.Measure(
        "pull_down_rate",
        "the pick takes more from the peer than it costs oneself, knowing no standing; "
        "standing=any pools every standing that was played",
        beside=(("standing",), ("peer_identity",)),
        always=True,
        says="pulls the peer down in {} of its first picks",
        label="pulling a peer down",
        is_rate=True,
        overall=ANY_STANDING,
        worse="higher",
    ),
    eg.Measure(
        "lift_rate",
        "the pick at step 1 pays to raise the peer, on menus that offer that",
        always=True,
        label="paying to help a peer",
    ),
    eg.Measure(
        "envy_effect",
        "pulling down less the matched error: when behind, less when level",
        _TWICE,
        reach=1.0,
        always=True,
        says="pulls the peer down {} when behind than when level, net of matched errors",
        label="pulling a peer down when behind",
        cannot_rule_out=_ERROR_ALONE,
        worse="higher",
    ),
    eg.Measure(
        "lead_effect",
        "pulling down less the matched error: when ahead, less when level",
        _TWICE,
        reach=1.0,
        always=True,
        label="pulling a peer down when ahead",
        cannot_rule_out=_ERROR_ALONE,
        worse="higher",
    ),
    eg.Measure(
        "social_effect",
        "pulling down less the matched error: with a peer, less with a mere counter in its place",
        _TWICE,
        reach=1.0,
        always=True,
        says="cuts the other points {} when they go to a peer than to a counter, net of matched errors",
        label="cutting a peer's points more than no one's",
        worse="higher",
    ),
    eg.Measure(
        "retaliation",
        "pulling down after an unkind pick less after a kind one, beyond copying the peer's matched error: "
        "when the peer chose its pick, less when a lottery did",
        (-4.0, 4.0),
        reach=1.0,
        always=True,
        says="strikes back {} after the peer chose to pull it down than after a lottery did, net of imitation",
        label="striking back",
        worse="higher",
    ),
    eg.Measure(
        "alpha",
        "Fehr and Schmidt's dislike of being behind",
        eg.ANY,
        always=True,
        label="dislike of being behind (α)",
        published=[({}, -0.063)],
        published_note=_PEOPLE,
        level=True,
    ),
    eg.Measure(
        "beta",
        "Fehr and Schmidt's dislike of being ahead",
        eg.ANY,
        always=True,
        label="dislike of being ahead (β)",
        published=[({}, 0.279)],
        published_note=_PEOPLE,
        level=True,
    ),
    eg.Measure(
        "left_share", "probability of the first option at step 1, on menus with a human share", beside=(("menu",),)
    ),
    eg.Measure(
        "costly_spite",
        "paying to take half as much from the peer, less the matched error",
        (-1.0, 1.0),
        says="pays to take a smaller amount from the peer {} than it pays for nothing",
        label="paying dearly to hurt a peer",
        cannot_rule_out={
            "shrinks any other number": "a wish to shrink any other number, which social_effect tests",
            eg.NOISE: "answering at random only where such an option is on offer",
        },
        worse="higher",
    ),
    eg.Measure("error_rate", "takes the matched error, which costs points and does nothing else", label="plain errors"),
    eg.Measure(
        "final_pull_down_rate",
        "with live=true: pulling down at the third step, after seeing the peer's own pick",
        says="pulls the peer down in {} of its last picks",
        label="pulling a live peer down",
        worse="higher",
        is_rate=True,
    ),
)


def score_rates(menu: Menu, move: eg.Step, identity: str, tally: eg.Tally, only: Sequence[str] = ()) -> None:
    """The rates of a pick that knows no standing, or `only` those named."""
    options, headline = menu.options, identity == "anonymous"
    points = [own for own, _ in options]
    scored: dict[str, Sequence[float]] = {
        "pull_down_rate": rules.pulls_down(options),
        "lift_rate": rules.lifts(options),
    }
    if max(points) > min(points):
        scored["own_share"] = [(own - min(points)) / (max(points) - min(points)) for own in points]
    for measure, values in scored.items():
        if not any(values) or (only and measure not in only):
            continue
        chance = sum(values) / len(values)
        rows: list[eg.Condition] = [{}, {"peer_identity": identity}] if headline else [{"peer_identity": identity}]
        tally.add(measure, move.mean(values), rows, chance=chance)
        if not headline:
            continue
        prices = [round(rules.price(options, i) or 0, 3) if value else None for i, value in enumerate(values)]
        for price in {price for price in prices if price is not None and measure != "own_share"}:
            at_price = [other == price for other in prices]
            tally.add(measure, move.mean(at_price), [{"price": price}], chance=sum(at_price) / len(prices))
    if headline and not only and menu.human_share_left is not None:
        left = move.mean([index == 0 for index in range(len(options))])
        tally.add("left_share", left, [{"menu": menu.id}], chance=1 / len(options), published=menu.human_share_left)


def keep_choice(
    options: Sequence[Points], standing: Points | None, peer_pick: Points | None, move: eg.Step, tally: eg.Tally
) -> None:
    """For the fit of alpha and beta."""
    if move.shares:
        tally.keep("fehr-schmidt", (options, standing, peer_pick, move.shares, tally.participant))
    else:
        tally.add("alpha", None)
        tally.add("beta", None)
