"""What every stored file shares: it appears whole or not at all, and it has a version."""

import io
import os
import uuid
from collections.abc import Iterable
from pathlib import Path
from typing import Any


def write_atomically(path: Path, content: bytes | Iterable[bytes]) -> None:
    """Write ``path`` so that an interruption never leaves half a file under that name."""
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as stream:
            stream.writelines([content] if isinstance(content, bytes) else content)
            stream.flush()
            os.fsync(stream.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def as_ecsv(table: Any) -> bytes:
    """An astropy table as the content of an ECSV file."""
    table.write(text := io.StringIO(), format="ascii.ecsv")
    return text.getvalue().encode()


def check_free(path: os.PathLike[str] | str, overwrite: bool) -> Path:
    """Refuse to replace a file unasked, or to write where there is no folder."""
    target = Path(path).expanduser()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: there is no folder {target.parent}")
    if target.is_dir():
        raise IsADirectoryError(f"{path} is a folder; name a file")
    if target.exists() and not overwrite:
        raise FileExistsError(
            f"{path} exists; choose another name, or replace it with overwrite=True (--overwrite)"
        )
    return target


def write_new(path: os.PathLike[str] | str, content: bytes, overwrite: bool) -> None:
    """`write_atomically`, after `check_free`."""
    write_atomically(check_free(path, overwrite), content)


def check_version(path: os.PathLike[str] | str, found: object, supported: int) -> None:
    """Refuse a file whose format this release does not know."""
    if found != supported:
        earlier = isinstance(found, int) and found < supported
        raise ValueError(
            f"{path} has format version {found}, but this release reads version {supported}; "
            + ("make it again" if earlier else "upgrade dbnets-astro")
        )
