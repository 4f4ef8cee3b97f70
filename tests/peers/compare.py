"""Runs `wefter bench`, times other engines on the same cases, and prints the ratios.

Arguments that are not listed here go to `wefter bench`: a filter, --small, --device and --tier.
"""

import argparse
import json
import shlex
import subprocess
import sys

import peer_numpy
from cases import Case, Peer
from peer_torch import Torch


def run_wefter(command: str, arguments: list[str]) -> list[Case]:
    try:
        run = subprocess.run(
            [*shlex.split(command), "bench", "--json", *arguments], stdout=subprocess.PIPE, check=False
        )
    except OSError as error:
        sys.exit(f"cannot run {command}: {error.strerror}")
    if run.returncode != 0:
        sys.exit(run.returncode)
    cases: list[Case] = json.loads(run.stdout)
    return cases


def choose_peers(on_gpu: bool, chains: tuple[int, int]) -> dict[str, Peer]:
    torch = Torch(on_gpu)
    peers: dict[str, Peer] = {f"PyTorch {torch.device}": torch}
    if not on_gpu:
        return peers | {"NumPy": peer_numpy.time}
    # Only a GPU needs ONNX Runtime installed.
    from peer_onnx import Onnx

    return peers | {"ORT WebGPU": Onnx(chains)}


def cell(name: str, peer: Peer, case: Case) -> str:
    """The peer's time, and Wefter's as a multiple of it."""
    try:
        seconds = peer(case)
    except Exception as error:  # noqa: BLE001 (ONNX Runtime's errors share no narrower base)
        print(f"{name} cannot run {case['name']}: {error}", file=sys.stderr)
        return "failed"
    if seconds is None:
        return ""
    micros = seconds * 1e6 / case["ops_per_call"]
    return f"{micros:.2f} {case['time_us'] / micros:7.2f}x"


def row(name: str, *cells: str) -> None:
    print(f"{name:40}", *(f"{cell:>22}" for cell in cells), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--wefter", default="cargo run --quiet --release --", help="how to run the wefter command")
    parser.add_argument("--chains", type=int, nargs=2, default=(40, 240), help="the lengths of ONNX Runtime's chains")
    options, arguments = parser.parse_known_args()
    short, long = options.chains
    if not 0 < short < long:
        parser.error("--chains takes two rising lengths above 0")

    cases = run_wefter(options.wefter, arguments)
    device = cases[0]["device"]
    peers = choose_peers(device != "CPU", (short, long))
    print(f"Wefter on {device}. Times are in µs; a ratio is Wefter's time over the peer's, so below 1 is faster.")
    row("case", "Wefter", *peers)
    for case in cases:
        if case["status"] == "ok":
            row(case["name"], f"{case['time_us']:.2f}", *(cell(name, peer, case) for name, peer in peers.items()))
        else:
            row(case["name"], case["status"])


if __name__ == "__main__":
    main()
