"""What takes long to fetch or build is kept between runs."""

import hashlib
import shutil

from e2e.harness.tools import cache_folder

FOLDER = cache_folder() / "node"


def cached(name, inputs, make):
    """The folder that `make(folder)` filled. It is made again when `inputs`, a list of bytes or text, change."""
    folder, stamp = FOLDER / name, FOLDER / f"{name}.inputs"
    digest = hashlib.sha256(repr(inputs).encode()).hexdigest()
    if not (folder.exists() and stamp.exists() and stamp.read_text() == digest):
        print(f"==> Preparing {name}", flush=True)
        stamp.unlink(missing_ok=True)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        make(folder)
        stamp.write_text(digest)
    return folder
