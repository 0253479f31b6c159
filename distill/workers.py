"""numpy work spread over the cores, so that a GPU does not wait for one of them."""

import sys
from collections.abc import Callable, Generator, Sequence

from threadpoolctl import threadpool_limits

from edge_aac.distill import group
from edge_aac.parallel import Item, Result, count_cores
from edge_aac.processes import map_on_processes

_MIN_ITEMS = 2  # for each worker
_MAX_WORKERS = 16  # each has results of up to 100 MB waiting


def map_on_cores(
    function: Callable[[Item], Result], items: Sequence[Item]
) -> Generator[Result, None, None]:
    """The workers are forked, so `function` must leave the GPU alone."""
    workers = min(count_cores() // group.local_size(), len(items) // _MIN_ITEMS, _MAX_WORKERS)
    if workers < 2 or sys.platform != "linux":
        yield from map(function, items)
        return

    def on_one_thread(item: Item) -> Result:
        with threadpool_limits(1):
            return function(item)

    yield from map_on_processes(on_one_thread, items, workers, bulky=True)
