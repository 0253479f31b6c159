"""Mapping over forked processes, which never outlive the caller."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from typing import Any

from edge_aac.errors import EdgeAacError
from edge_aac.parallel import Item, Result, map_ahead

_ITEMS_AHEAD = 32  # for each process, so that one slow item does not leave the others idle
_BULKY_ITEMS_AHEAD = 2

_function: Callable[[Any], Any]  # in a worker process


def map_on_processes(
    function: Callable[[Item], Result], items: Iterable[Item], processes: int, bulky: bool = False
) -> Iterator[Result]:
    """With `bulky` results few are kept waiting, and a worker is never killed as it sends one."""
    ahead = processes * (_BULKY_ITEMS_AHEAD if bulky else _ITEMS_AHEAD)
    others = set(multiprocessing.active_children())
    fork = multiprocessing.get_context("fork")  # shares a loaded model, and costs no imports
    with ProcessPoolExecutor(processes, fork, _start_worker, (function,)) as pool:
        try:
            yield from map_ahead(pool, _call, items, ahead)
        except BrokenExecutor as error:
            raise EdgeAacError("a worker process crashed or was killed") from error
        except BaseException:  # Ctrl-C or a closed pipe: do not wait for the items in hand
            for worker in () if bulky else set(multiprocessing.active_children()) - others:
                worker.terminate()
            raise


def _start_worker(function: Callable[[Any], Any]) -> None:
    global _function
    _function = function
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _call(item: Any) -> Any:
    return _function(item)
