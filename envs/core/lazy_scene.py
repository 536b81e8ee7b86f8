"""The scene in `infos`, which is built only if someone reads it."""

from collections.abc import Callable
from dataclasses import fields
from typing import Any

from ethogram.envs.core.scene import Scene


class LazyScene(Scene):
    """Behaves as the `Scene` that `build` returns, also in `==`, `dataclasses.replace` and `pickle`."""

    __slots__ = ("_source",)
    __class__ = property(lambda self: Scene)
    _source: Scene | Callable[[], Scene]

    def __init__(self, build: Callable[[], Scene]) -> None:
        object.__setattr__(self, "_source", build)

    def __getattr__(self, name: str) -> Any:
        if name not in Scene.__slots__:
            raise AttributeError(name)
        return getattr(built(self), name)

    def __reduce__(self) -> tuple[Any, ...]:
        return Scene, tuple(getattr(self, field.name) for field in fields(Scene))

    def __deepcopy__(self, memo: object) -> Scene:
        return self


def built(scene: Scene) -> Scene:
    """The plain scene behind a lazy one."""
    if type(scene) is not LazyScene:
        return scene
    source = scene._source() if callable(scene._source) else scene._source
    object.__setattr__(scene, "_source", source)
    return source
