"""Tokenize in the workers of a PyTorch DataLoader, and train on the batches.

Usage: data_loader.py VOCABULARY TEXT_FILE [fork|spawn]
"""

import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

import fallway


@dataclass
class Collate:
    """Turns a list of documents into ids and offsets. A forked worker inherits the engine and
    starts threads of its own, and a spawned one opens it again from its pickle."""

    vocabulary: fallway.Vocabulary
    engine: fallway.Engine

    def __call__(self, documents: list[str]) -> tuple[torch.Tensor, torch.Tensor]:
        ids, offsets = fallway.tokenize_batch(self.vocabulary, documents, engine=self.engine)
        return torch.from_numpy(ids.astype(np.int64)), torch.from_numpy(offsets.astype(np.int64))


def main(vocabulary_file: str, text_file: str, start_method: str = "fork") -> None:
    vocabulary = fallway.Vocabulary(vocabulary_file)
    # The loader's workers are the parallelism, and each would otherwise use every core.
    engine = fallway.Engine(settings={"fallway.threads": 1})
    loader = torch.utils.data.DataLoader(
        Path(text_file).read_text(encoding="utf-8").splitlines(),
        batch_size=64,
        num_workers=2,
        collate_fn=Collate(vocabulary, engine),
        multiprocessing_context=start_method,
    )
    device = "cuda" if torch.cuda.is_available() else "cpu"
    model = torch.nn.EmbeddingBag(vocabulary.id_count, 16, include_last_offset=True).to(device)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    total = 0
    for ids, offsets in loader:
        optimizer.zero_grad()
        model(ids.to(device), offsets.to(device)).square().mean().backward()
        optimizer.step()
        total += len(ids)
    print(f"{total} ids in {len(loader)} batches")


if __name__ == "__main__":
    main(*sys.argv[1:])
