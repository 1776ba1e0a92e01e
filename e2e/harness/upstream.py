"""Other projects' manifests, from the folder that SLICETOLL_E2E_CRDS names. A release's whole manifest will do."""

import hashlib
import json
import os
from pathlib import Path
from tempfile import NamedTemporaryFile

import yaml

from e2e.harness.tools import cache_folder


def upstream(*kinds):
    """The objects of these kinds, if a folder is named."""
    if not (folder := os.environ.get("SLICETOLL_E2E_CRDS")):
        return []
    files = sorted(Path(folder).glob("*.yaml"))
    assert files, f"SLICETOLL_E2E_CRDS: {folder} holds no *.yaml file"
    return [obj for file in files for obj in _load(file.read_bytes()) if obj["kind"] in kinds]


def _load(content):
    """Parsing megabytes of YAML takes longer than starting a control plane, so the result is kept as JSON."""
    kept = cache_folder() / "manifests" / f"{hashlib.sha256(content).hexdigest()}.json"
    if not kept.exists():
        objects = filter(None, yaml.load_all(content, getattr(yaml, "CSafeLoader", yaml.SafeLoader)))
        kept.parent.mkdir(parents=True, exist_ok=True)
        with NamedTemporaryFile("w", dir=kept.parent, delete=False) as new:
            json.dump(list(objects), new, default=str)
        Path(new.name).replace(kept)
    return json.loads(kept.read_bytes(), object_hook=_without_description)


def _without_description(schema):
    """Descriptions are most of a CRD's size, and change nothing that the API server does with an object."""
    if isinstance(schema.get("description"), str):
        del schema["description"]
    return schema
