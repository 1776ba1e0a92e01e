"""The images of a run, as archives for containerd. They are built with buildah, and none is pulled."""

import hashlib
import os
import shutil
import ssl
import subprocess
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from e2e.node import debian, earlier
from e2e.node.cache import cached
from e2e.node.names import EARLIER_IMAGE, KUEUE_IMAGE, ROOT, SLICETOLL_IMAGE, STAND_IN_IMAGE

BASE_PACKAGES = ["python3-venv", "dash", "coreutils", "base-files", "libstdc++6"]
PATH = "/usr/local/bin:/usr/bin:/bin"
# buildah keeps a cache in /var/lib and leaves mounts behind, whatever its --root.
PRIVATE = ["unshare", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc", "sh", "-ec"]
PRIVATE += ['mount -t tmpfs tmpfs /var/lib; exec "$@"', "sh"]


def build_all(kueue_program):
    """The paths of the archives."""
    base = cached("base-image", BASE_PACKAGES, _build_base) / "image.tar"
    stand_ins, program = Path(__file__).with_name("stand_ins"), Path(kueue_program).resolve()
    recipes = {
        "slicetoll-image": (_context_files(), partial(_build, ROOT, SLICETOLL_IMAGE)),
        "stand-in-image": (_files(stand_ins), partial(_build, stand_ins, STAND_IN_IMAGE)),
        "kueue-image": ([program], partial(_wrap_kueue, program)),
    }
    archives = [
        cached(name, [_version(file) for file in (base, *files)], partial(make, base)) / "image.tar"
        for name, (files, make) in recipes.items()
    ]
    if earlier.is_in_history():
        inputs = [_version(base), earlier.COMMIT]
        archives.append(cached("earlier-image", inputs, partial(_build_earlier, base)) / "image.tar")
    return archives


def _version(file):
    return file.name, hashlib.sha256(file.read_bytes()).hexdigest()


def _context_files():
    """What .dockerignore lets into the build."""
    lines = (ROOT / ".dockerignore").read_text().split()
    return _files(ROOT / "Dockerfile", *(ROOT / line[1:] for line in lines if line.startswith("!")))


def _files(*tops):
    paths = (path for top in tops for path in (top, *top.rglob("*")))
    return sorted(path for path in paths if path.is_file() and "__pycache__" not in path.parts)


@contextmanager
def _buildah():
    """Gives a function that runs buildah on a storage of its own."""
    with TemporaryDirectory(prefix="slicetoll-buildah-") as folder:
        command = [*PRIVATE, "buildah", f"--root={folder}/root", f"--runroot={folder}/run", "--storage-driver=overlay"]
        env = os.environ | {"BUILDAH_ISOLATION": "chroot", "TMPDIR": folder}
        yield lambda *args: subprocess.run([*command, *map(str, args)], env=env, check=True, stdout=subprocess.DEVNULL)


def _build_base(folder):
    """Stands in for python:slim."""
    with TemporaryDirectory() as root, _buildah() as buildah:
        debian.unpack(BASE_PACKAGES, root, dependencies=True)
        buildah("from", "--name=base", "scratch")
        buildah("add", "base", root, "/")
        buildah("config", f"--env=PATH={PATH}", "base")
        buildah("commit", "--quiet", "base", f"docker-archive:{folder}/image.tar")


def _build(context, image, base, folder):
    trusted = ssl.get_default_verify_paths().cafile  # so that pip trusts the package index as this machine does
    with _buildah() as buildah:
        buildah(
            "build",
            "--quiet",
            f"--build-arg=BASE=docker-archive:{base}",
            *[f"--volume={trusted}:/etc/ssl/certs/ca-certificates.crt:ro"] * bool(trusted),
            f"--tag=docker-archive:{folder}/image.tar:{image}",
            context,
        )


def _build_earlier(base, folder):
    with TemporaryDirectory() as parent:
        _build(earlier.export(Path(parent, "source")), EARLIER_IMAGE, base, folder)


def _wrap_kueue(program, base, folder):
    with TemporaryDirectory() as context:
        shutil.copy(program, f"{context}/manager")
        steps = ["ARG BASE", "FROM ${BASE}", "COPY --chmod=755 manager /", "USER 65532:65532"]
        Path(context, "Dockerfile").write_text("\n".join(steps))
        _build(context, KUEUE_IMAGE, base, folder)
