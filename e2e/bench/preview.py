"""`python -m e2e.bench.preview`: what ten times the documents cost `slicetoll preview`, in the same run."""

import json
import resource
import subprocess
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import click

from admission.documents.manifests import dump
from e2e.harness.server import SLICETOLL
from tests.support.serving import job

MAX_RATIO = 12
WRITERS = {"YAML": dump, "JSON on one line": lambda objects: "".join(map(json.dumps, objects))}
CASES = (("YAML", "diff"), ("YAML", "yaml"), ("JSON on one line", "json"))


def cpu_seconds(file, output):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([*SLICETOLL, "preview", "-f", file, "-o", output], check=True, stdout=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


@click.command()
@click.option("--documents", type=click.IntRange(100), default=1000, show_default=True, help="In the smaller file.")
@click.option("--rounds", type=click.IntRange(1), default=3, show_default=True)
def main(documents, rounds):
    """Measure CPU time, less that of a file of one document. Exits with 1 if the target is missed."""
    ratios = []
    with TemporaryDirectory(prefix="slicetoll-bench-") as folder:
        files = {count: Path(folder, str(count)) for count in (1, documents, 10 * documents)}
        for form, output in CASES:
            for count, file in files.items():
                file.write_text(WRITERS[form](job(name=f"job-{number}") for number in range(count)))
            runs = [[cpu_seconds(file, output) for file in files.values()] for _ in range(rounds)]
            start_up, small, large = map(median, zip(*runs, strict=True))
            ratios.append((large - start_up) / (small - start_up))
            click.echo(
                f"{form:16} -o {output}: {small - start_up:5.2f} s, then {large - start_up:5.2f} s:"
                f" {ratios[-1]:4.1f} times, {'under' if ratios[-1] < MAX_RATIO else 'OVER'} {MAX_RATIO}"
            )
    raise SystemExit(max(ratios) >= MAX_RATIO)


if __name__ == "__main__":
    main()
