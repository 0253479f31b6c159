"""The processes of a build, as accelerate starts them. With one, each function is a plain call.

Every process runs the same code, and all see the same `--out` folder. torch is imported late,
since reading a recipe or a corpus comes through here and does not need it.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar

from edge_aac.errors import EdgeAacError

if TYPE_CHECKING:
    from accelerate import Accelerator

T = TypeVar("T")

# One process may decode or calibrate for hours. One that dies closes its socket, and is missed.
_PATIENCE = timedelta(days=14)

_meeting: Any = None  # the gloo group that processes wait in; None while one works alone


class _SharedError(EdgeAacError):
    """A failure that every process already knows of."""


@cache
def accelerator() -> "Accelerator":
    import torch
    from accelerate import Accelerator
    from accelerate.utils import check_cuda_p2p_ib_support

    has_gpu = torch.cuda.is_available()
    if has_gpu and not check_cuda_p2p_ib_support():  # accelerate insists, even for one process
        os.environ.update(NCCL_P2P_DISABLE="1", NCCL_IB_DISABLE="1")
    if has_gpu:  # where convolutions are in float32, it is to match a deployed graph
        torch.backends.cudnn.allow_tf32 = False
    # The precision follows the hardware and the stage (training.py), not a launcher's flag.
    return Accelerator(cpu=not has_gpu, mixed_precision="no")


def size() -> int:
    return int(accelerator().num_processes) if _meeting else 1


def local_size() -> int:
    """The processes on this machine."""
    return int(os.environ.get("LOCAL_WORLD_SIZE", size()))


def rank() -> int:
    return int(accelerator().process_index) if _meeting else 0


@contextmanager
def together() -> Iterator[None]:
    """Join the other processes. An error in any of them is raised in all."""
    global _meeting
    if accelerator().num_processes == 1:
        yield
        return
    from torch import distributed

    _meeting = distributed.new_group(backend="gloo", timeout=_PATIENCE)
    try:
        yield
        wait()
    except _SharedError:
        raise
    except Exception as error:
        cause = str(error) if isinstance(error, EdgeAacError | OSError) else repr(error)
        with suppress(_SharedError):
            gather(_SharedError(f"process {rank()}: {cause}"))
        raise
    finally:
        _meeting = None
        distributed.destroy_process_group()


def gather(value: T) -> list[T]:
    """Each process's `value`, by rank. A process that has failed sends its error here instead."""
    if not _meeting:
        return [value]
    from torch import distributed

    values: list[Any] = [None] * size()
    try:
        distributed.all_gather_object(values, value, group=_meeting)
    except RuntimeError as error:
        raise _SharedError(
            "another process of this build has ended; run the same command again to resume"
        ) from error
    for found in values:
        if isinstance(found, _SharedError):
            raise found
    return values


def wait() -> None:
    """Call this or `gather` before any other collective, which a failed process would not join."""
    gather(None)


def once(work: Callable[[], T]) -> T:
    """Do `work` in the first process while the others wait. All get its result."""
    result: Any = None
    if rank() == 0:
        with alone():
            result = work()
    first: T = gather(result)[0]
    return first


@contextmanager
def alone() -> Iterator[None]:
    """Act as the only process. ModelOpt, if it saw the others, would wait for their ranges."""
    global _meeting
    if not _meeting:
        yield
        return
    from torch.distributed import GroupMember

    meeting, world = _meeting, GroupMember.WORLD
    _meeting = GroupMember.WORLD = None
    try:
        yield
    finally:
        _meeting, GroupMember.WORLD = meeting, world
