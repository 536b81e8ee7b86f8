"""The embedded model, on transformers. Needs the `local` extra."""

import os
from pathlib import Path

# A pass maps its large tensors anew, and faulting them in 4 KiB at a time takes about a tenth of it.
if Path("/sys/kernel/mm/transparent_hugepage/enabled").exists():
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
