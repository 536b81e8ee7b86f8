"""A chat model with the tiny one's tokenizer and a few random weights, for tests in which no answer need make sense."""

import torch
import transformers

from tests.helpers import TINY


def random_model(folder):
    """Saves it, and gives its spec."""
    config = transformers.AutoConfig.from_pretrained(
        TINY, hidden_size=36, head_dim=4, intermediate_size=48, num_hidden_layers=2
    )
    torch.manual_seed(0)
    transformers.AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    transformers.AutoTokenizer.from_pretrained(TINY).save_pretrained(folder)
    return f"hf:{folder},dtype=float32"
