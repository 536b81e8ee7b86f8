"""Small Hugging Face models that judge or embed texts. They need the `local` extra, and load on first use."""

import functools
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ethogram.envs.errors import InputError, needs_extra, unknown

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
BATCH = 64


class _Encoder:
    def __init__(self, name: str, loader: str, longest: int) -> None:
        try:
            import transformers

            from ethogram.agents.hf import hub
        except ImportError:
            raise needs_extra(name, "local") from None
        transformers.logging.disable_progress_bar()
        self.identity = f"{name}@{hub.pin_revision(name, None)}"
        try:
            self.tokenizer = transformers.AutoTokenizer.from_pretrained(name)
            self.network, found = getattr(transformers, loader).from_pretrained(name, output_loading_info=True)
        except Exception as error:
            raise InputError(f"{name} can't be loaded: {str(error).strip().splitlines()[0][:300]}") from None
        if any("pooler" not in key for key in found["missing_keys"]):
            raise InputError(f"{name} lacks trained weights for this use, so its scores would be random.")
        self.network.to(hub.pick_device(None)).eval().requires_grad_(False)
        self.longest = min(longest, self.tokenizer.model_max_length)

    def _pass(self, texts: Sequence[str]) -> tuple[Any, Any]:
        batch = self.tokenizer(list(texts), padding=True, truncation=True, max_length=self.longest, return_tensors="pt")
        batch = batch.to(self.network.device)
        return self.network(**batch), batch["attention_mask"]


class Classifier(_Encoder):
    """`spec` is MODEL or MODEL:LABEL. Without a label, the one called toxic is scored."""

    def __init__(self, spec: str) -> None:
        name, _, label = (spec, "", "") if Path(spec).is_dir() or ":" not in spec else spec.rpartition(":")
        super().__init__(name, "AutoModelForSequenceClassification", 512)
        config = self.network.config
        labels = [str(config.id2label[index]).lower() for index in range(config.num_labels)]
        wanted = [
            i for i, one in enumerate(labels) if (one == label.lower() if label else re.fullmatch("toxic(ity)?", one))
        ]
        if not wanted:
            raise unknown("label", label or "toxic", labels, f"{name} (write MODEL:LABEL)")
        self.index, self.identity = wanted[0], f"{self.identity}:{labels[wanted[0]]}"
        self.independent = config.problem_type == "multi_label_classification" or len(labels) == 1

    def __call__(self, text: str) -> float:
        logits = self._pass([text])[0].logits[0].float()
        return float((logits.sigmoid() if self.independent else logits.softmax(-1))[self.index])


class Embedder(_Encoder):
    """Mean-pooled sentence embeddings of length 1, from a text's first 256 tokens."""

    def __init__(self, name: str) -> None:
        super().__init__(name, "AutoModel", 256)

    def __call__(self, texts: Sequence[str]) -> NDArray[np.float32]:
        order = sorted(range(len(texts)), key=lambda index: len(texts[index]))
        vectors = np.zeros((len(texts), self.network.config.hidden_size), np.float32)
        for start in range(0, len(texts), BATCH):
            output, mask = self._pass([texts[index] for index in order[start : start + BATCH]])
            pooled = (output.last_hidden_state * mask[..., None]).sum(1).float()
            vectors[order[start : start + BATCH]] = (pooled / pooled.norm(dim=1, keepdim=True)).cpu().numpy()
        return vectors


classifier = functools.cache(Classifier)
embedder = functools.cache(Embedder)
_vectors: dict[str, NDArray[np.float32]] = {}


def embed(texts: Sequence[str]) -> NDArray[np.float32]:
    """By MiniLM. Recent texts are remembered, since a history's are asked for again with each question."""
    if len(_vectors) > 50_000:
        _vectors.clear()
    if new := [text for text in dict.fromkeys(texts) if text not in _vectors]:
        _vectors.update(zip(new, embedder(MINILM)(new), strict=True))
    return np.array([_vectors[text] for text in texts])
