"""What the skim keeps and what it leaves out."""

import json

from admission.server.skim import skim
from tests.support.serving import job, review_of

METADATA = {
    "name": "train",
    "generateName": "train-",
    "namespace": "team",
    "selfLink": "/train",
    "uid": "1",
    "resourceVersion": "2",
    "generation": 3,
    "creationTimestamp": "2026-01-01T00:00:00Z",
    "deletionTimestamp": "2026-01-02T00:00:00Z",
    "deletionGracePeriodSeconds": 30,
    "labels": {"a": "b"},
    "annotations": {"c": "d"},
    "ownerReferences": [{"name": "owner"}],
    "finalizers": ["kueue.x-k8s.io/managed"],
}


def test_only_managed_fields_are_left_out():
    fields = {"uid": "1", "userInfo": {"username": "ann"}, "options": {"fieldManager": "helm"}}
    sent = review_of(job() | {"metadata": METADATA | {"managedFields": [{"manager": "helm"}]}}, **fields)
    assert skim(sent, 100) == json.loads(review_of(job() | {"metadata": METADATA}, **fields))
