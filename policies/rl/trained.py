"""A trained agent and its file: weights in safetensors with facts as JSON, so that loading runs no code."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from ethogram.envs.errors import InputError
from ethogram.envs.files.text import read_bytes
from ethogram.policies.decision import Decision
from ethogram.policies.rl.config import Batch, config_of, padded

FORMAT = 1
_KEY = "ethogram"


@dataclass(frozen=True)
class Trained:
    """An MLP with ReLU between its layers, which gives each option a logit."""

    layers: list[tuple[Batch, Batch]]
    facts: dict[str, Any]
    """`game`, `environment` (with its version), `reward`, and how it was trained."""
    remembers = asides = False

    def probabilities(self, observation: Batch, count: int) -> NDArray[np.float64]:
        return self.of_many(observation[None], count)[0]  # type: ignore[no-any-return]

    def of_many(self, observations: Batch, count: int) -> NDArray[np.float64]:
        """The probabilities for observations that all have `count` options. One with NaN features is never taken."""
        features = config_of(self.facts["game"]).features
        assert features is not None
        values = features(observations, count)
        if values.shape[-1] != self.layers[0][0].shape[1]:
            raise InputError("this agent was trained on other features than the game has now. Train it again.")
        for index, (weight, bias) in enumerate(self.layers):
            values = (np.maximum(values, 0) if index else values) @ weight.T + bias
        values = np.where(np.isnan(values), -np.inf, values)
        weights: NDArray[np.float64] = np.exp(values[..., 0].astype(float) - values.max(1))
        return weights / weights.sum(1, keepdims=True)  # type: ignore[no-any-return]

    def __call__(self, decision: Decision) -> Any:
        if decision.form:
            return config_of(self.facts["game"]).talk(decision)
        count = len(decision.order)
        return padded(self.probabilities(decision.observation, count), count)

    def saved(self) -> bytes:
        tensors = {
            f"{n}.{part}": np.ascontiguousarray(t)
            for n, layer in enumerate(self.layers)
            for part, t in zip("wb", layer, strict=True)
        }
        return safetensors.numpy.save(tensors, {_KEY: json.dumps({"format": FORMAT, **self.facts})})

    @classmethod
    def of(cls, data: bytes, where: object) -> "Trained":
        try:
            tensors = safetensors.numpy.load(data)
            header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
            facts = json.loads(header["__metadata__"][_KEY])
            if (version := facts.pop("format")) <= FORMAT:
                trained = cls([(tensors[f"{n}.w"], tensors[f"{n}.b"]) for n in range(len(tensors) // 2)], facts)
                values = np.ones(tensors["0.w"].shape[1])
                for weight, bias in trained.layers:  # layers that don't fit together raise ValueError
                    values = values @ weight.T + bias
                named = all(isinstance(facts[key], str) for key in ("game", "environment", "reward"))
                if named and np.isfinite(values.item()):
                    return trained
                raise ValueError
        except (safetensors.SafetensorError, LookupError, TypeError, ValueError, AttributeError):
            raise InputError(f"{where}: not an agent that `ethogram train` wrote, or a damaged one.") from None
        raise InputError(f"{where}: has format {version}, which needs a newer ethogram.")

    @classmethod
    def load(cls, path: Path) -> "Trained":
        return cls.of(read_bytes(path), path)
