"""Fetching corpora."""

import hashlib
import http.client
import shutil
import tarfile
import time
import urllib.error
import urllib.request
from pathlib import Path

from .cli import Command, RecipeError, say
from .jobs import Progress

NUM_TRIES = 4


def _fetch_rest(url: str, partial: Path) -> None:
    have = partial.stat().st_size if partial.exists() else 0
    request = urllib.request.Request(url, headers={"Range": f"bytes={have}-"} if have else {})
    try:
        response = urllib.request.urlopen(request, timeout=60)
    except urllib.error.HTTPError as error:
        if error.code == 416 and error.headers.get("Content-Range") == f"bytes */{have}":
            return
        raise
    resumes = response.getcode() == 206
    left, progress = int(response.headers.get("Content-Length", 0)), Progress()
    total = left
    with response, partial.open("ab" if resumes else "wb") as file:
        while block := response.read(1 << 16):
            left -= file.write(block)
            progress.show((total - left) >> 20 if total else 0, total >> 20, "MB")
    if left > 0:
        raise OSError("the connection closed early")


def fetch(url: str, target: Path) -> None:
    """Goes on from where an earlier try stopped."""
    partial = target.with_name(target.name + ".partial")
    target.parent.mkdir(parents=True, exist_ok=True)
    for attempt in range(1, NUM_TRIES + 1):
        try:
            _fetch_rest(url, partial)
            break
        except (OSError, ValueError, http.client.HTTPException) as error:
            if attempt == NUM_TRIES or isinstance(error, (urllib.error.HTTPError, ValueError)):
                raise RecipeError(
                    f"cannot download {url} ({error}); run again to resume, or put it at {target}."
                ) from None
            time.sleep(attempt / 2)
    partial.replace(target)


def unpack(archive: Path, folder: Path) -> None:
    """Takes only plain files, and only into `folder`."""
    try:
        with tarfile.open(archive) as members:
            for member in members:
                path = folder / member.name
                if folder.resolve() not in (path.resolve(), *path.resolve().parents):
                    raise RecipeError(f"{archive} has the path {member.name}, outside its folder.")
                if path.exists() and path.samefile(archive):
                    raise RecipeError(
                        f"{archive} holds a file of its own name; unpack it elsewhere."
                    )
                source = members.extractfile(member) if member.isfile() else None
                if source:
                    path.parent.mkdir(parents=True, exist_ok=True)
                    with path.open("wb") as file:
                        shutil.copyfileobj(source, file)
    except (tarfile.TarError, EOFError) as error:
        raise RecipeError(f"{archive} is damaged ({error}); remove it and run again.") from None


def download() -> None:
    command = Command("Downloads a file into a folder, resumably, and unpacks it if it is a tar.")
    command.add_argument("source", help="a URL, or a file that is already here")
    command.add_argument("folder", type=Path)
    command.option("sha256", "", "the checksum that the file must have")
    args = command.parse()
    file = Path(args.source)
    if "://" in args.source:
        file = args.folder / file.name
        if not file.exists():
            say(f"downloading {args.source}")
            fetch(args.source, file)
    if args.sha256 and hashlib.sha256(file.read_bytes()).hexdigest() != args.sha256:
        raise RecipeError(f"{file} has the wrong checksum; remove it and run again.")
    if ".tar" in file.suffixes or file.suffix == ".tgz":
        unpack(file, args.folder)
