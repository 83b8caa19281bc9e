"""A posterior on disk: a table of samples, and a record of everything else."""

import io
import json
import os
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from astropy.io import fits
from astropy.table import QTable, Table
from astropy.utils.exceptions import AstropyWarning

from ..files import as_ecsv, check_version

FORMAT_VERSION = 2


def format_of(path: os.PathLike[str] | str) -> str:
    """Which of the two formats a file name asks for."""
    suffix = Path(path).suffix.lower()
    if suffix not in (".fits", ".ecsv"):
        raise ValueError(f"a posterior's file name must end in .fits or .ecsv, unlike {path}")
    return suffix[1:]


def pack_result(samples: QTable, record: dict[str, Any], format: str, in_scope: bool) -> bytes:
    """The content of a file."""
    record = {
        "format_version": FORMAT_VERSION,
        "n_samples": len(samples),
        "in_scope": in_scope,
    } | record
    if format == "ecsv":
        return as_ecsv(QTable(samples, meta={"dbnets_astro": record}))
    columns = [
        fits.Column(name, "D", str(column.unit or ""), array=np.asarray(column))
        for name, column in samples.items()
    ]
    header = fits.Header({"FORMATV": FORMAT_VERSION, "INSCOPE": in_scope})
    hdus = [
        fits.PrimaryHDU(header=header),
        fits.BinTableHDU.from_columns(columns, name="SAMPLES"),
        fits.ImageHDU(np.frombuffer(json.dumps(record).encode(), np.uint8), name="RECORD"),
    ]
    fits.HDUList(hdus).writeto(content := io.BytesIO())
    return content.getvalue()


def read_result(path: os.PathLike[str] | str) -> tuple[Table, dict[str, Any]]:
    """The samples and the record."""
    format, content = format_of(path), Path(path).expanduser().read_bytes()
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error", AstropyWarning)
            if format == "ecsv":
                table = Table.read(content.decode("utf-8-sig").splitlines(), format="ascii.ecsv")
                record = dict(table.meta["dbnets_astro"])
            else:
                with fits.open(io.BytesIO(content)) as hdus:
                    record = json.loads(hdus["RECORD"].data.tobytes())
                    table = Table(hdus["SAMPLES"].data)
    except (AstropyWarning, KeyError, OSError, ValueError) as error:
        raise ValueError(
            f"{path} is not a saved posterior, or is damaged ({error}); an image is opened with "
            "DiscObservation.from_fits"
        ) from error
    check_version(path, record.get("format_version"), FORMAT_VERSION)
    if len(table) != record["n_samples"]:
        raise ValueError(
            f"{path} is truncated: {len(table)} of {record['n_samples']} samples remain"
        )
    return table, record
