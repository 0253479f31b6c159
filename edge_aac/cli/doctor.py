"""`edge-aac doctor`."""

import typer

from edge_aac.cli.model_options import ModelOption


def command(model: ModelOption = "base") -> None:
    """Say which back ends, sensors and microphones work here, and how to fix the rest."""
    from edge_aac.doctor import check_backends, check_microphones, check_sensors
    from edge_aac.firmware_bench.board import ThermalWatch, describe_board
    from edge_aac.firmware_bench.power import find_meter
    from edge_aac.model import Model

    board = describe_board()
    print(*(f"{fact}: {value}" for fact, value in board.items()), sep="\n", end="\n\n")
    backends = list(check_backends(Model.open(model)))
    meter, thermal = find_meter(), ThermalWatch()
    thermal.look()
    sensors = check_sensors(board, meter.source if meter else None, thermal.peak_celsius)
    print(*backends, *sensors, check_microphones(), sep="\n")
    if not any(finding.works for finding in backends):
        raise typer.Exit(1)
