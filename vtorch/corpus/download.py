"""Fetching and unpacking a corpus's archive, on request only."""

import logging
import tarfile
import tempfile
import zlib
from pathlib import Path
from typing import IO

from vtorch.corpus.staging import make_once
from vtorch.errors import DataError

log = logging.getLogger(__name__)

MAX_BYTES = 4_000_000_000  # packed or unpacked; a speaker takes a few hundred megabytes
MAX_FILES = 100_000
_BLOCK = 1 << 16
_TIMEOUT_S = 60


def download_archive(url: str, folder: Path) -> None:
    """Unpack the tar archive at `url` as `folder`, whether or not it has that folder inside."""

    def fill(partial: Path) -> None:
        log.info("Downloading %s to %s", url, folder)
        with tempfile.TemporaryFile(dir=partial) as archive:
            fetch(url, archive)
            archive.seek(0)
            _unpack(url, archive, partial, folder.name)

    make_once(folder, fill)


def fetch(url: str, file: IO[bytes]) -> None:
    """Copy what is at `url` to `file`, with a progress bar on a terminal."""
    from http.client import HTTPException
    from urllib.request import urlopen

    from tqdm import tqdm

    try:
        with urlopen(url, timeout=_TIMEOUT_S) as response:
            size = int(response.headers.get("Content-Length", 0))
            name = url.rpartition("/")[2]
            with tqdm(desc=name, total=size, unit="B", unit_scale=True, disable=None) as progress:
                while max(size, file.tell()) <= MAX_BYTES and (block := response.read(_BLOCK)):
                    progress.update(file.write(block))
    except (OSError, HTTPException, ValueError) as error:
        raise DataError(
            f"{url}: can't be downloaded ({error}). Check corpus.url, the connection and the free "
            "space, or unpack the archive into corpus.root yourself."
        ) from error
    if max(size, file.tell()) > MAX_BYTES:
        raise DataError(f"{url}: is larger than {MAX_BYTES:,} bytes. Check corpus.url.")
    if file.tell() < size:
        raise DataError(f"{url}: broke off after {file.tell():,} of {size:,} bytes. Try again.")


def _unpack(url: str, archive: IO[bytes], folder: Path, top: str) -> None:
    try:
        with tarfile.open(fileobj=archive) as tar:
            size = 0
            for count, member in enumerate(tar, 1):
                size += member.size
                if size > MAX_BYTES or count > MAX_FILES:
                    raise DataError(
                        f"{url}: unpacks to more than {MAX_BYTES:,} bytes or {MAX_FILES:,} files. "
                        "Check corpus.url."
                    )
                if member.isfile():  # a corpus needs no links, and folders are made as needed
                    member.name = member.name.removeprefix("./").removeprefix(f"{top}/")
                    tar.extract(member, folder, filter="data")
            tar.fileobj.read(_BLOCK)  # reaching the end of the stream checks its checksum
    except (tarfile.TarError, EOFError, zlib.error, OSError) as error:
        raise DataError(
            f"{url}: can't be unpacked ({error}). Check corpus.url and the free space; try again."
        ) from error
