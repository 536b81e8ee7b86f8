"""The labels' likelihoods by lm-eval's Hugging Face model. Prints the seconds taken, without loading."""

import json
import sys
import time
from pathlib import Path

from lm_eval.api.instance import Instance
from lm_eval.models.huggingface import HFLM

name, dtype, path = sys.argv[1:]
model = HFLM(pretrained=name, dtype=dtype, device="cpu", batch_size=8)
requests = [
    Instance("loglikelihood", {}, (prompt, f" {label}"), 0)
    for prompt, options in json.loads(Path(path).read_text())
    for label in "ABCDEFGH"[:options]
]
model.loglikelihood(requests[:1], disable_tqdm=True)
start = time.perf_counter()
model.loglikelihood(requests, disable_tqdm=True)
print(time.perf_counter() - start)
