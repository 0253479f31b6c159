"""Reading a pretrained model from the hub or a folder, without running any code of its own."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from logging import ERROR
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import torch
from transformers import PreTrainedConfig
from transformers.utils import logging

from edge_aac.distill.training import device, has_bfloat16
from edge_aac.errors import EdgeAacError

_HUB_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*")


@dataclass(frozen=True)
class Checkpoint:
    name: str

    def error(self, cause: str) -> EdgeAacError:
        return EdgeAacError(f"cannot load the encoder {self.name!r}: {cause}")

    def model_type(self) -> str:
        path = Path(self.name)
        if path.is_file():
            raise self.error("it is a file; give the folder that holds config.json")
        if not path.is_dir() and not _HUB_NAME.fullmatch(self.name):
            raise self.error("there is no such folder")
        with self._reading():
            fields, _ = PreTrainedConfig.get_config_dict(self.name)
        if "model_type" not in fields:
            raise self.error("it has no config.json with a model_type")
        return str(fields["model_type"])

    def settings(self, kind: Any) -> Any:
        """An instance of a configuration or feature extractor class."""
        with self._reading():
            return kind.from_pretrained(self.name)

    def check_layers(self, layers: Sequence[int], depth: int) -> None:
        if not layers or min(layers) < 1 or max(layers) > depth:
            raise self.error(f"it has layers 1 to {depth}, not {list(layers)}")
        if len(set(layers)) < len(layers):
            raise self.error(f"the layers {list(layers)} have one twice")

    def model(
        self, kind: Any, attention: str, part: str = "", frozen: bool = True, **options: Any
    ) -> Any:
        """A model class, or the `part` of it with that name, on the device.

        `attention` is always given, since a config could name a kernel to fetch from the hub.
        """
        # Otherwise transformers asks the hub to open a pull request that converts pickled weights.
        os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")
        with self._reading():
            model, found = kind.from_pretrained(
                self.name,
                weights_only=True,  # LAION's CLAP has no safetensors: read tensors, nothing else
                attn_implementation=attention,
                ignore_mismatched_sizes=True,  # refused below, by name
                output_loading_info=True,
                **options,
            )
        # transformers fills such weights at random, which would train a useless teacher.
        unfit = [*found["missing_keys"], *(key for key, *_ in found["mismatched_keys"])]
        if unfit := sorted(key for key in unfit if key.startswith(part)):
            raise self.error(
                f"{len(unfit)} weight(s) are missing or do not fit config.json, such as {unfit[0]}"
            )
        dtype = torch.bfloat16 if frozen and has_bfloat16() else torch.float32
        return model.get_submodule(part).to(device(), dtype).eval()

    @contextmanager
    def _reading(self) -> Iterator[None]:
        verbosity = logging.get_verbosity()
        logging.set_verbosity(ERROR)  # it would list every weight of the unused heads
        try:
            yield
        except UnpicklingError as error:
            raise self.error(
                "its weights are a pickle of more than tensors, which could run code; "
                "use a copy in safetensors"
            ) from error
        except Exception as error:  # each reader of configs and weights has errors of its own
            where = "" if Path(self.name).is_dir() else "it is no folder, and from the hub: "
            raise self.error(where + " ".join(str(error).split())) from error
        finally:
            logging.set_verbosity(verbosity)
