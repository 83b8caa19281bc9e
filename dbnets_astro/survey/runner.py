"""Run a catalogue, resuming from what its folder already holds."""

import json
import os
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Any

from astropy.table import QTable, Table
from tqdm.auto import tqdm

from ..files import write_atomically
from ..model import GapModel
from ..parallel import as_finished
from ..posterior import check_sampling
from .catalogue import Entry, read_catalogue
from .report import write_report
from .rows import FORMAT_VERSION, Options, Record, analyse_disc
from .tables import results_table, write_tables


def _finished(folder: Path, key: str) -> list[Record] | None:
    """A row's records, if it is done and its files are all there."""
    path = folder / "rows" / f"{key}.json"
    if not path.exists():
        return None
    records: list[Record] = json.loads(path.read_bytes())["records"]
    named = [
        record[kind] for record in records for kind in ("posterior", "figure") if kind in record
    ]
    return records if all((folder / name).exists() for name in named) else None


def _prepare(out: os.PathLike[str] | str, names: set[str]) -> Path:
    folder = Path(out).expanduser()
    ours = ("results.ecsv", "results.tex", "report.html", "figures", "posteriors")
    if not (folder / "rows").is_dir() and (taken := [n for n in ours if (folder / n).exists()]):
        raise FileExistsError(f"{out} holds {taken[0]}, which no survey wrote; use another folder")
    if (folder / "results.ecsv").exists():
        earlier = Table.read(folder / "results.ecsv")
        answered = set(earlier["name"][earlier["status"] != "error"].tolist())
        if answered and not answered & names:
            raise FileExistsError(f"{out} holds a survey of other discs; use another folder")
    for name in ("rows", "posteriors", "figures"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    return folder


def run_survey(
    catalogue: Table | os.PathLike[str] | str,
    out: os.PathLike[str] | str,
    *,
    model: Any = None,
    n_samples: int = 5000,
    seed: int = 0,
    check: bool = True,
    figures: bool = True,
    scheduler: str | None = None,
    progress: bool = True,
) -> QTable:
    """Infer every gap of a catalogue, and write the tables, figures and report in ``out``.

    A row that fails or is refused stops no other: see the ``status`` and ``reasons`` columns
    of the table that is returned. Run again, it redoes only what failed or has changed.

    Parameters
    ----------
    catalogue : Table or path
        One row a gap; the manual lists the columns.
    out : path-like
        A folder, made if need be.
    model, n_samples, seed, check
        As in `DiscObservation.infer_gap`.
    figures : bool
        Draw a page for each gap, which takes most of the time.
    scheduler : str, optional
        A dask.distributed scheduler, whose workers must see the images at the same paths.
    progress : bool
        Show the rows done and the time left.
    """
    entries = read_catalogue(catalogue)
    check_sampling(n_samples, seed)
    loaded = GapModel.of(model)
    options = Options(model if scheduler else loaded, loaded.hash, n_samples, seed, check, figures)
    folder = _prepare(out, {entry.name for entry in entries})
    keys = [options.key(entry) for entry in entries]
    done = {key: records for key in keys if (records := _finished(folder, key))}
    discs: dict[Any, dict[str, Entry]] = defaultdict(dict)
    for key, entry in zip(keys, entries, strict=True):
        if key not in done:
            discs[entry.disc][key] = entry

    jobs = [(rows, options) for rows in discs.values()]
    with tqdm(total=len(set(keys)), initial=len(done), unit="row", disable=not progress) as bar:
        for outcomes in as_finished(analyse_disc, jobs, 1, scheduler):
            for key, records, files in outcomes:
                for name, content in files.items():
                    write_atomically(folder / name, content)
                if records[0]["status"] != "error":
                    saved = {"format_version": FORMAT_VERSION, "records": records}
                    write_atomically(folder / "rows" / f"{key}.json", json.dumps(saved).encode())
                done[key] = records
                bar.update()

    rows = []
    for key, entry in zip(keys, entries, strict=True):
        asked = {}
        with suppress(ValueError, TypeError):  # the row's own record says what is wrong with r
            asked = {"r": entry.number("r")}
        rows += [asked | record | {"name": entry.name, "row": entry.row} for record in done[key]]
    results = results_table(rows, loaded.hash)
    write_tables(folder, results)
    write_report(folder, results)
    return results
