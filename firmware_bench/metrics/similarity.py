"""FENSE's other half: how close captions lie in a sentence encoder's space."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
import onnxruntime

from edge_aac.errors import EdgeAacError, needs_extra
from edge_aac.firmware_bench.metrics.network import equal_length_batches
from edge_aac.firmware_bench.metrics.words import Words
from edge_aac.frontend import Floats

with needs_extra("bench"):
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

_MAX_TOKENS = 128
_BATCH = 32


class SentenceEncoder:
    """A hub id or folder with `tokenizer.json` and `onnx/model.onnx`, mean-pooled."""

    def __init__(self, name: str) -> None:
        def find(file: str) -> str:
            return str(Path(name, file)) if Path(name).is_dir() else hf_hub_download(name, file)

        try:
            self._tokenizer = Tokenizer.from_file(find("tokenizer.json"))
            self._session = onnxruntime.InferenceSession(
                find("onnx/model.onnx"), providers=["CPUExecutionProvider"]
            )
        except Exception as error:  # the three libraries' errors share no narrower class
            raise EdgeAacError(
                f"cannot load tokenizer.json and onnx/model.onnx from the encoder {name}:"
                f" {' '.join(str(error).split())}"
            ) from error
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_MAX_TOKENS)

    def similarities(
        self, candidates: Sequence[Words], references: Sequence[Sequence[Words]]
    ) -> list[float]:
        """Each candidate's mean cosine with its references; 0 for an empty one."""
        captions = {*candidates, *(words for clip in references for words in clip)} - {()}
        vectors = self._embed(sorted(captions))
        return [
            float(np.mean([vectors[ours] @ vectors[theirs] for theirs in clip])) if ours else 0.0
            for ours, clip in zip(candidates, references, strict=True)
        ]

    def _embed(self, captions: Sequence[Words]) -> dict[Words, Floats]:
        tokens = [self._tokenizer.encode(" ".join(words)).ids for words in captions]
        wanted = [port.name for port in self._session.get_inputs()]
        vectors = {}
        for indices in equal_length_batches(tokens, _BATCH):
            ids = np.array([tokens[index] for index in indices], np.int64)
            inputs = {
                "input_ids": ids,
                "attention_mask": np.ones_like(ids),
                "token_type_ids": np.zeros_like(ids),
            }
            states = self._session.run(None, {k: v for k, v in inputs.items() if k in wanted})[0]
            for index, vector in zip(indices, states.mean(axis=1), strict=True):
                vectors[captions[index]] = vector / np.linalg.norm(vector)
        return vectors


@lru_cache(maxsize=1)  # a bench scores every row and subset with the same one
def load_encoder(name: str) -> SentenceEncoder:
    return SentenceEncoder(name)
