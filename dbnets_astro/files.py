"""What every stored file shares: it appears whole or not at all, and it has a version."""

import os
import uuid
from pathlib import Path


def write_atomically(path: Path, content: bytes) -> None:
    """Write ``path`` so that an interruption never leaves half a file under that name."""
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    with partial.open("wb") as stream:
        stream.write(content)
        stream.flush()
        os.fsync(stream.fileno())
    partial.replace(path)


def check_version(path: os.PathLike[str] | str, found: object, supported: int) -> None:
    """Refuse a file whose format this release does not know."""
    if found != supported:
        raise ValueError(
            f"{path} has format version {found}, but this release reads version {supported}; "
            "upgrade dbnets-astro"
        )
