"""Run benchmarks on one thread: python benchmarks/run.py DATA [NAME ...]"""

import argparse
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from common import Bench
from threadpoolctl import threadpool_limits


def main():
    files = Path(__file__).parent.glob("bench_*.py")
    known = sorted(path.stem.removeprefix("bench_") for path in files)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder of NAME.csv.gz files")
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(known)}; by default all")
    parser.add_argument("--baselines", type=Path, help="default: DATA/../baselines.py")
    parser.add_argument("--cache", type=Path, help="a folder that keeps DPA's figures between runs")
    options = parser.parse_args()
    if unknown := set(options.names) - set(known):
        parser.error(f"no such benchmark: {', '.join(sorted(unknown))}")
    baselines = options.baselines or options.data.resolve().parent / "baselines.py"
    with TemporaryDirectory() as scratch:
        bench = Bench(options.data, baselines, options.cache or Path(scratch))
        bench.cache.mkdir(parents=True, exist_ok=True)
        for name in options.names or known:
            module = import_module(f"bench_{name}")
            with threadpool_limits(1):
                module.run(bench)


if __name__ == "__main__":
    main()
