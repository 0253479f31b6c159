"""Clotho and ESC-50, fetched from their publishers into the user's cache folder."""

import shutil
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from http import HTTPStatus
from http.client import HTTPException
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from edge_aac.distill.progress import progress
from edge_aac.distill.sources.checksums import hash_file
from edge_aac.distill.sources.published import CLOTHO, ESC50, Publication
from edge_aac.errors import EdgeAacError, needs_extra
from edge_aac.storage import user_cache, write_atomically
from edge_aac.terminal import say

_BLOCK_BYTES = 1_000_000
_TIMEOUT_SECONDS = 60
_ATTEMPTS = 3


@dataclass(frozen=True)
class Remote:
    name: str
    md5: str
    has_test_clips: bool


@dataclass(frozen=True)
class Download:
    publication: Publication
    address: str  # of the folder that holds the files
    files: Sequence[Remote]


DOWNLOADS = {
    # Version 2.1. The checksums are those that aac-datasets 0.7.0 lists for this Zenodo record.
    "clotho": Download(
        CLOTHO,
        "https://zenodo.org/records/4783391/files",
        [
            Remote("clotho_metadata_development.csv", "170d20935ecfdf161ce1bb154118cda5", False),
            Remote("clotho_captions_development.csv", "d4090b39ce9f2491908eebf4d5b09bae", False),
            Remote("clotho_audio_development.7z", "c8b05bc7acdb13895bb3c6a29608667e", False),
            Remote("clotho_metadata_validation.csv", "2e010427c56b1ce6008b0f03f41048ce", False),
            Remote("clotho_captions_validation.csv", "5879e023032b22a2c930aaa0528bead4", False),
            Remote("clotho_audio_validation.7z", "7dba730be08bada48bd15dc4e668df59", False),
            Remote("clotho_metadata_evaluation.csv", "13946f054d4e1bf48079813aac61bf77", True),
            Remote("clotho_captions_evaluation.csv", "1b16b9e57cf7bdb7f13a13802aeb57e2", True),
            Remote("clotho_audio_evaluation.7z", "4569624ccadf96223f19cb59fe4f849f", True),
        ],
    ),
    # The publisher gives no checksum; this is the one that other projects record for the commit.
    "esc50": Download(
        ESC50,
        "https://github.com/karolpiczak/ESC-50/archive",
        [
            Remote(
                "33c8ce9eb2cf0b1c2f8bcf322eb349b6be34dbb6.zip",
                "071b44018315e034b2c6e8064543d19c",
                True,
            )
        ],
    ),
}


def download(name: str, only_test: bool) -> Path:
    """The set's folder. What an earlier run finished is kept, and what it began is continued."""
    plan, folder = DOWNLOADS[name], user_cache() / "data" / name
    work = folder / ".download"  # hidden, so that no layout sees half an archive

    def wanted() -> list[Remote]:
        files = [file for file in plan.files if file.has_test_clips or not only_test]
        return [file for file in files if not _is_in_place(work / f"{file.md5}.done", folder)]

    if not wanted():
        return folder
    with needs_extra("bench"):
        import py7zr
        from filelock import FileLock

    title, terms = plan.publication.title, plan.publication.terms
    say(terms)
    say(f"downloading {title} to {folder}")
    work.mkdir(parents=True, exist_ok=True)
    with FileLock(work / "lock"):  # each process of a run on several GPUs comes here
        for file in wanted():
            part, unpacked = work / file.name, work / "unpacked"
            _fetch(f"{plan.address}/{file.name}", part, file.md5)
            shutil.rmtree(unpacked, ignore_errors=True)
            tops = [part]
            if part.suffix != ".csv":
                say(f"unpacking {file.name}")
                open_archive = py7zr.SevenZipFile if part.suffix == ".7z" else zipfile.ZipFile
                with open_archive(part) as archive:
                    archive.extractall(unpacked)
                tops = list(unpacked.iterdir())
            for top in tops:
                shutil.rmtree(folder / top.name, ignore_errors=True)
                top.replace(folder / top.name)
            write_atomically(work / f"{file.md5}.done", "\n".join(t.name for t in tops).encode())
            part.unlink(missing_ok=True)
    return folder


def _is_in_place(receipt: Path, folder: Path) -> bool:
    """The receipt lists what a file gave. It is hidden, and so outlives `rm -r clotho/*`."""
    names = receipt.read_text(encoding="utf-8").splitlines() if receipt.exists() else []
    return bool(names) and all((folder / name).exists() for name in names)


def _fetch(url: str, part: Path, md5: str) -> None:
    for attempt in range(1, _ATTEMPTS + 1):
        try:
            _continue(url, part)
            break
        except (OSError, HTTPException) as error:
            if attempt == _ATTEMPTS:
                raise EdgeAacError(
                    f"cannot download {url}: {error}; run the command again to go on from here"
                ) from error
    if (found := hash_file(part, "md5")) != md5:
        part.unlink()
        raise EdgeAacError(
            f"{url}: its MD5 is {found}, not {md5}, so it was deleted; try again, or download the"
            " set yourself and give --data its folder"
        )


def _continue(url: str, part: Path) -> None:
    start = part.stat().st_size if part.exists() else 0
    headers = {"User-Agent": "edge-aac", **({"Range": f"bytes={start}-"} if start else {})}
    try:
        response = urlopen(Request(url, headers=headers), timeout=_TIMEOUT_SECONDS)
    except HTTPError as error:
        if error.code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:  # we have it all
            return
        raise
    # A server that cannot resume sends the whole file.
    with (
        response,
        part.open("ab" if response.status == HTTPStatus.PARTIAL_CONTENT else "wb") as out,
    ):
        blocks = iter(lambda: response.read(_BLOCK_BYTES), b"")
        if response.length:
            done = out.tell() // _BLOCK_BYTES
            total = done + -(-response.length // _BLOCK_BYTES)
            blocks = progress(blocks, f"{part.name}, MB", total, done)
        else:  # GitHub makes an archive as it sends it
            say(f"fetching {part.name}, whose size is not given")
        out.writelines(blocks)
        if response.length:
            raise HTTPException(f"the connection closed {response.length:,} bytes early")
