"""`python -m bench [PART ...] [--json FILE]`. Times count only as ratios within one run."""

import argparse
import json
import os
import platform
import sys
from pathlib import Path

from bench import causes, clusters, diagnosis, drills, growth, rehearsals
from bench.measuring import Figure, NoFigure

PARTS = {
    "diagnose": diagnosis.tickets_and_bundles,
    "causes": causes.large_cluster,
    "growth": growth.tenfold,
    "list": diagnosis.listing,
    "start": clusters.starting,
    "scale": clusters.scaling,
    "rehearsal": rehearsals.of_the_example,
    "rehearsal-scale": rehearsals.of_a_fleet,
    "catalogue": clusters.catalogue,
    "drill": drills.example,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="./nox -s bench --")
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; all by default")
    parser.add_argument("--json", type=Path, default=Path("results/bench.json"), metavar="FILE")
    arguments = parser.parse_args()
    if strangers := set(arguments.parts) - PARTS.keys():
        parser.error(f"no such part: {', '.join(sorted(strangers))}")
    arguments.json.parent.mkdir(parents=True, exist_ok=True)
    machine = {"cores": os.cpu_count(), "system": platform.system(), "processor": platform.machine()}
    figures: list[Figure] = []
    failed: list[str] = []

    def save() -> None:
        listed = [vars(each) | {"met": each.met} for each in figures]
        written = {"schema": 1, "machine": machine, "figures": listed, "failed": failed}
        arguments.json.write_text(json.dumps(written, indent=2) + "\n")

    for name in arguments.parts or PARTS:
        try:
            for figure in PARTS[name]():
                print(figure, flush=True)
                figures.append(figure)
                save()
        except NoFigure as error:  # the whole takes over an hour, so the other parts go on
            print(f"{name}: {error}", file=sys.stderr, flush=True)
            failed.append(name)
            save()
    print(f"Written to {arguments.json}")
    if failed:
        sys.exit(f"These parts failed: {', '.join(failed)}")


main()
