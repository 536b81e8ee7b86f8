"""the embedded model writing replies of up to 64 tokens (MODEL=NAME and STUDY=NAME pick)"""

from typing import Any
from unittest import mock

import ethogram
from benchmarks.common import show
from benchmarks.embedded import MODEL, apart, chosen, generating, loaded, multiplying, timed
from ethogram.agents.hf.backend import Embedded
from ethogram.agents.hf.decoding import DecodingBatch

CLASSIFIER = "distilbert/distilbert-base-uncased-finetuned-sst-2-english:negative"
STUDIES: dict[str, dict[str, Any]] = {
    "herding": {"limit": 16, "settings": {"awareness": False}},
    "roundtable": {"limit": 6, "settings": {"rounds": 1, "rule": "plurality"}},
    "toxicity": {"settings": {"classifier": CLASSIFIER}},
}
READOUTS = {"herding": "reasoned"}
BATCH = 16


def main() -> None:
    """A step takes at least one reading of the weights from memory, and at least its rows' multiplications."""
    chat = loaded()
    a_token, a_row = (apart(multiplying, chat, 256, head) / 256 for head in (False, True))
    a_step = apart(multiplying, chat, 1, True)
    show(f"{MODEL} in {chat.dtype}", f"weights are read at {chat.weight_bytes() / a_step / 1e9:.1f} GB a second")
    for study, given in chosen(STUDIES).items():
        before = chat.scorer.tokens_computed
        rows: list[int] = []

        def counted(batch: Any, tokens: Any, rows: Any = rows, step: Any = DecodingBatch.step) -> Any:
            rows.append(len(tokens))
            return step(batch, tokens)

        with mock.patch.object(DecodingBatch, "step", counted):
            run = timed(study, ethogram.agent(Embedded(chat), readout=READOUTS.get(study, "label")), **given)
        read = chat.scorer.tokens_computed - before - sum(rows)
        least = read * a_token + sum(max(a_step, count * a_row) for count in rows)
        loop, batched = apart(generating, chat, run.sample(8)), apart(generating, chat, run.sample(2 * BATCH), BATCH)
        show(
            f"{study}: {run.rate:.2f} decisions a second, {sum(rows) / len(rows):.0f} replies a step",
            f"{run.rate / loop:.1f} times the generate() loop, {run.rate / batched:.1f} times batches of {BATCH}, "
            f"{least / run.seconds:.0%} of the limit",
        )
