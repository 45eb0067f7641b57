"""Print the speed table: `python -m benchmarks [topic ...]`."""

import argparse
import importlib
import pkgutil

from benchmarks import speed
from benchmarks.harness import print_table


def main() -> None:
    all_topics = [module.name for module in pkgutil.iter_modules(speed.__path__)]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("topics", nargs="*", default=all_topics, help=", ".join(all_topics))
    timings = (
        timing
        for topic in parser.parse_args().topics
        for timing in importlib.import_module(f"benchmarks.speed.{topic}").generate_timings()
    )
    print_table(
        ["Feature", "Interface", "Input", "ms", "Peak MB", "Peer or floor", "Its ms", "Ratio"],
        (
            [
                *(timing.feature, timing.interface, timing.size, 1e3 * timing.seconds),
                "" if timing.megabytes is None else timing.megabytes,
                *(timing.peer, 1e3 * timing.peer_seconds, timing.seconds / timing.peer_seconds),
            ]
            for timing in timings
        ),
    )


if __name__ == "__main__":
    main()
