import json
import os
import re
import subprocess
import sys
from copy import deepcopy
from pathlib import Path

import jsonpatch
import pytest
import yaml
from click.testing import CliRunner

from admission.commands.preview import command
from admission.documents.manifests import dump, read
from handlers import pod_sets
from tests.support.workloads import CASES, MEM, MULTIKUEUE, QUEUE, make

SAMPLES = Path(__file__).parents[3] / "config/samples"
DRA = ("--config", SAMPLES / "settings/dra.yaml")
CONFIG_MAP = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "c"}, "data": {"on": "1e3"}}


def samples(name):
    return [document.object for document in read([str(SAMPLES / name)], pytest.fail)]


def sample(name, /, **metadata):
    obj = samples(f"{name}.yaml")[-1]
    obj["metadata"] |= metadata
    return obj


def asking(workload, limits):
    workload["spec"]["template"]["spec"]["containers"][0]["resources"] = {"limits": limits}
    return workload


def ray(workers, **metadata):
    cluster = sample("raycluster", **metadata)
    cluster["spec"]["workerGroupSpecs"][0]["replicas"] = workers
    return cluster


def default_queue(namespace="default", **spec):
    queue = sample("queues", name="default", namespace=namespace)
    queue["spec"] |= spec
    return [*samples("queues.yaml"), queue]


BAD_JOB = asking(sample("job"), {"nvidia.com/mig-large": 1})


@pytest.fixture
def preview(tmp_path):
    def run(objects, *flags, old=None, settings=None, env=None):
        for flag, content in (("--old", old), ("--config", settings and [settings])):
            if content:
                (tmp_path / flag[2:]).write_text(dump(content), encoding="utf-8")
                flags = (*flags, flag, tmp_path / flag[2:])
        arguments = ["-f", "-", *map(str, flags)]
        return CliRunner().invoke(command, arguments, dump(objects), env, catch_exceptions=False)

    return run


def rows(result):
    table = result.stdout[result.stdout.index("KIND  ") :].split("\n\n")[0]
    return [re.split(r"\s{2,}", line.strip()) for line in table.splitlines()[1:]]


def printed(result):
    assert result.exit_code == 0, result.output
    return list(yaml.safe_load_all(result.stdout))


def test_the_diff_shows_what_changes_under_the_keys_that_lead_to_it(preview):
    result = preview([CONFIG_MAP, sample("job")])
    assert result.exit_code == 0
    assert result.stdout.splitlines()[:10] == [
        "Job finetune  <stdin>:8",
        "  spec:",
        "    template:",
        "      spec:",
        "        containers:",
        "        - name: train",
        "          resources:",
        "            limits:",
        "-             nvidia.com/mig-2g.20gb: 1",
        f'+             {MEM}: "20"',
    ]
    assert result.stdout.endswith("\n1 patched, 1 left alone, 0 refused\n")


def test_a_terminal_gets_colours_and_a_pipe_gets_none(preview):
    coloured = preview([sample("job")], env={"FORCE_COLOR": "1", "TERM": "xterm", "NO_COLOR": None}).stdout
    assert re.search(r"\x1b\[31m- +nvidia.com/mig-2g.20gb: 1\x1b\[0m\n\x1b\[32m\+ ", coloured)
    assert "\x1b" not in preview([sample("job")]).stdout


def test_the_samples_are_charged_what_their_comments_say_without_a_warning(preview):
    result = preview(samples("."), "-o", "table")
    assert result.stderr == ""
    assert rows(result) == [
        ["Deployment", "embeddings", "main", "3", "1 x 1g.10gb", "30"],
        ["Job", "finetune", "main", "2", "1 x 2g.20gb", "40"],
        ["Job", "evaluate", "main", "1", "1 x 3g.40gb", "40"],
        ["Pod", "notebook", "main", "1", "1 x 1g.10gb", "10"],
        ["PyTorchJob", "pretrain", "master", "1", "1 x 3g.40gb", "40"],
        ["worker", "2", "1 x 2g.20gb", "40"],
        ["RayCluster", "tuning", "workers", "4", "1 x 1g.10gb", "40"],
    ]


def test_an_in_house_kind_without_a_count_is_charged_by_the_pod(preview):
    trainer = sample("in-house/trainer")
    del trainer["spec"]["workers"]["learner"]["replicas"]
    result = preview([trainer], "--config", SAMPLES / "settings/in-house.yaml")
    assert rows(result)[0][3:] == ["?", "1 x 2g.20gb", "20 per Pod"]
    assert "not a count" not in result.output


def test_a_quoted_parallelism_is_named_as_the_cause_of_an_unknown_count(preview):
    result = preview([make("Job", parallelism="2")], "-o", "table")
    assert rows(result)[0][3] == "?"
    assert "warning: spec.parallelism is '2', which is not a count; write a whole number, with no" in result.stderr
    scheduled = make("Job", parallelism="2")
    cron = {"apiVersion": "batch/v1", "kind": "CronJob", "metadata": {"name": "c"}, "spec": {"jobTemplate": scheduled}}
    assert "warning: each Job: spec.parallelism is '2'" in preview([cron], "-o", "table").stderr


@pytest.mark.parametrize("kind", CASES)
def test_no_count_of_any_kind_becomes_unknown_without_a_warning(preview, kind):
    written = json.dumps(make(kind))
    for found in re.finditer(r'"(\w+)": (\d+)', written):
        obj = json.loads(f'{written[: found.start(2)]}"{found[2]}"{written[found.end(2) :]}')
        is_unknown = any(each.count is None for each in pod_sets(obj))
        assert (f"{found[1]} is '{found[2]}', which is not a count" in preview([obj]).stdout) == is_unknown


@pytest.mark.parametrize("unknown", [sample("in-house/trainer"), sample("job") | {"kind": "JOB"}])
def test_an_unknown_kind_that_asks_for_slices_passes_through_with_a_note(preview, unknown):
    result = preview([unknown], "-o", "yaml")
    assert printed(result) == [unknown]
    assert "note: slicetoll does not charge the kind" in result.stderr


def test_yaml_json_and_patch_agree_and_keep_every_document_in_order(preview):
    given = [CONFIG_MAP, *samples("."), *default_queue(), sample("job", labels=None), CONFIG_MAP]
    objects = printed(preview(given, "-o", "yaml"))
    entries = json.loads(preview(given, "-o", "patch").stdout)
    assert json.loads(preview(given, "-o", "json").stdout)["items"] == objects
    assert [jsonpatch.apply_patch(o, e["patch"]) for o, e in zip(given, entries, strict=True)] == objects
    assert objects[0] == CONFIG_MAP
    assert objects[1] != given[1]


def test_one_object_in_json_is_not_wrapped_in_a_list(preview):
    assert json.loads(preview([CONFIG_MAP], "-o", "json").stdout) == CONFIG_MAP


@pytest.mark.parametrize("flags", [(), DRA])
def test_its_own_output_needs_no_further_change(preview, flags):
    once = printed(preview(samples("."), "-o", "yaml", *flags))
    assert printed(preview(once, "-o", "yaml", *flags)) == once


def test_a_refusal_exits_1_and_names_the_place_the_field_and_the_reason(preview):
    result = preview([BAD_JOB])
    assert result.exit_code == 1
    assert re.match(r"Job finetune  <stdin>:1\nrefused: spec\.template\S+: .*\(BadProfile\)\n", result.stdout)
    assert rows(result)[0][-1] == "refused"


@pytest.mark.parametrize("output", ["yaml", "json"])
def test_after_a_refusal_kubectl_is_given_nothing(preview, output):
    result = preview([CONFIG_MAP, BAD_JOB], "-o", output)
    assert (result.exit_code, result.stdout) == (1, "")
    assert result.stderr.startswith("<stdin>:8: Job finetune: refused: ")


def test_the_patch_format_carries_a_refusal_as_data(preview):
    (entry,) = json.loads(preview([BAD_JOB], "-o", "patch").stdout)
    assert (entry["allowed"], entry["patch"], entry["refusals"][0]["reason"]) == (False, [], "BadProfile")


def test_a_workload_whose_pods_will_be_refused_is_allowed_with_a_warning(preview):
    result = preview([BAD_JOB | {"metadata": {"name": "unqueued"}}])
    assert result.exit_code == 0
    assert "warning: each Pod of pod set main will be refused: " in result.stdout


def test_a_cron_job_is_left_alone_and_its_jobs_are_shown(preview):
    job = sample("job")
    template = {"metadata": job["metadata"], "spec": job["spec"]}
    cron = {"apiVersion": "batch/v1", "kind": "CronJob", "metadata": {"name": "c"}, "spec": {"jobTemplate": template}}
    assert printed(preview([cron], "-o", "yaml")) == [cron]
    assert rows(preview([cron])) == [["CronJob", "c", "main", "2", "1 x 2g.20gb", "40"]]


def test_audit_mode_only_warns(preview):
    result = preview([BAD_JOB], "-o", "yaml", settings={"mode": "audit"})
    assert printed(result) == [BAD_JOB]
    assert result.stderr.count("would be refused") == 1


def test_objects_that_never_reach_the_webhook_are_left_alone(preview):
    assert printed(preview([BAD_JOB], "-n", "kube-system", "-o", "yaml")) == [BAD_JOB]


def test_queues_in_the_input_decide_managed_by_wherever_they_stand(preview):
    job, *_ = printed(preview(samples("multikueue.yaml")[::-1], "-o", "yaml"))
    assert job["spec"]["managedBy"] == MULTIKUEUE


def test_a_queue_is_reported_missing_only_if_the_input_has_queues(preview):
    runtime = {"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": "kata"}}
    assert "warning" not in preview([runtime, sample("multikueue")]).output
    assert "LocalQueue 'fleet' does not exist" in preview([*samples("queues.yaml"), sample("multikueue")]).stdout


def owned_by(api_version, kind):
    return {"ownerReferences": [{"apiVersion": api_version, "kind": kind, "name": "a", "controller": True}]}


@pytest.mark.parametrize(
    ("queues", "metadata", "queue"),
    [
        (default_queue(), {}, "default"),
        (default_queue("team"), {"namespace": "team"}, "default"),
        (default_queue(), owned_by("batch/v1", "CronJob"), "default"),
        (default_queue(), {"labels": {QUEUE: "gpu"}}, "gpu"),
        (default_queue(), owned_by("jobset.x-k8s.io/v1alpha2", "JobSet"), None),
        (default_queue("team"), {}, None),
        (default_queue(stopPolicy="Hold"), {}, None),
    ],
)
def test_the_default_local_queue_takes_what_kueue_would_give_it(preview, queues, metadata, queue):
    objects = [*queues, sample("job", **{"labels": {}} | metadata)]
    job = printed(preview(objects, "-o", "yaml", settings={"unqueued": "allow"}))[-1]
    assert job["metadata"]["labels"].get(QUEUE) == queue
    assert (MEM in json.dumps(job)) == bool(queue)


TRAIN_JOB = {
    "apiVersion": "trainer.kubeflow.org/v1alpha1",
    "kind": "TrainJob",
    "metadata": sample("dra/fallbacks")["metadata"],
    "spec": {"trainer": {"numNodes": 3, "resourcesPerNode": {"limits": {"nvidia.com/mig-3g.40gb": 1}}}},
}


@pytest.mark.parametrize("workload", [sample("dra/fallbacks"), TRAIN_JOB], ids=["Job", "TrainJob"])
def test_dra_shows_the_claims_of_a_workloads_pods_and_their_template(preview, workload):
    result = preview([workload], *DRA)
    claimed = re.search(r"resourceClaimTemplateName: (\S+)", result.stdout)[1]
    assert f"kind: ResourceClaimTemplate\n+ metadata:\n+   name: {claimed}\n" in result.stdout
    assert re.findall(r"profile == '(.*)'", result.stdout) == ["3g.40gb", "2g.20gb", "1g.10gb"]
    assert rows(result)[0][-2:] == ["1 x 3g.40gb (or else 2g.20gb*2, 1g.10gb)", "120"]


def test_a_template_with_a_reserved_name_is_not_handed_to_kubectl(preview):
    result = preview([sample("pod", labels={})], "-o", "yaml", *DRA)
    (pod,) = printed(result)
    (entry,) = json.loads(preview([sample("pod", labels={})], "-o", "patch", *DRA).stdout)
    name = entry["prerequisites"][0]["metadata"]["name"]
    assert pod["spec"]["resourceClaims"][0]["resourceClaimTemplateName"] == name
    assert name in result.stderr


def deployment(limits):
    return asking(sample("deployment"), limits)


@pytest.mark.parametrize(
    ("old", "new", "verdict"),
    [
        (ray(4), ray(4), "unchanged"),
        (ray(4), ray(2), "downsized, 20 GB freed"),
        (ray(4), ray(7), "upsized, 30 GB added"),
        (sample("job"), sample("job"), "unchanged"),
        (sample("deployment"), deployment({"nvidia.com/mig-2g.20gb": 1}), "reshaped, 30 GB added"),
        (sample("deployment"), deployment({"cpu": 1}), "reshaped, 30 GB freed"),
    ],
)
def test_old_gives_the_verdict_and_the_gb(preview, old, new, verdict):
    assert rows(preview([new], old=[CONFIG_MAP, old]))[0][-1] == verdict


@pytest.mark.parametrize("flags", [(), DRA])
def test_every_kind_applied_twice_is_unchanged_and_gets_its_pods(preview, flags):
    objects = [make(kind) for kind in CASES]
    result = preview(objects, "-o", "patch", *flags, old=objects)
    entries = json.loads(result.stdout)
    assert [entry["resize"]["verdict"] for entry in entries] == ["unchanged"] * len(CASES)
    assert all(bool(entry["prerequisites"]) == bool(flags) for entry in entries if entry["kind"] != "Pod")
    assert "refused" not in result.stderr


def test_a_refused_resize_still_shows_its_size(preview):
    result = preview([ray(2)], old=[ray(4)], settings={"resize": {"onRestart": "deny"}})
    assert result.exit_code == 1
    assert rows(result)[0][-2:] == ["refused", "downsized, 20 GB freed"]


def test_a_plain_old_manifest_counts_as_created_and_a_stored_object_as_it_is(preview):
    elastic = {"resize": {"autoElastic": True}}
    assert "will stop" not in preview([ray(2)], old=[ray(4)], settings=elastic).stdout
    (rigid,) = printed(preview([ray(4, uid="1")], "-o", "yaml"))
    assert "will stop" in preview([ray(2)], old=[rigid], settings=elastic).stdout


def test_what_the_api_server_filled_in_is_no_change_and_is_not_printed(preview):
    (charged,) = printed(preview([sample("job")], "-o", "yaml"))
    stored = deepcopy(charged)
    stored["metadata"]["resourceVersion"] = "7"
    stored["spec"]["template"]["spec"]["containers"][0]["imagePullPolicy"] = "IfNotPresent"
    assert rows(preview([sample("job")], old=[stored]))[0][-1] == "unchanged"
    assert printed(preview([sample("job")], "-o", "yaml", old=[stored])) == [charged]


@pytest.mark.parametrize(
    ("old", "note"), [(sample("job", namespace="other"), "--old has no object"), (BAD_JOB, "would have been refused")]
)
def test_an_object_with_no_earlier_version_counts_as_new(preview, old, note):
    result = preview([sample("job")], old=[old])
    assert note in result.stdout
    assert rows(result)[0][-1] == "40"


@pytest.mark.parametrize("output", ["diff", "table", "yaml", "json", "patch"])
def test_users_text_is_neither_markup_nor_control_characters(preview, output):
    name = "[/bold]:smile:\x1b[2J\x9b\r"
    job = sample("job", name=name)
    job["spec"]["template"]["spec"] |= {"runtimeClassName": name}
    job["spec"]["template"]["spec"]["containers"][0]["name"] = name
    result = preview([job], "-o", output)
    assert "[/bold]:smile:" in result.stdout
    assert result.output_bytes.decode().replace("\n", "").isprintable()


@pytest.mark.parametrize("junk", [None, 1, "a", [1], {"a": [None]}])
def test_a_malformed_workload_gets_an_answer(preview, junk):
    broken = [sample("job") | {key: junk} for key in ("metadata", "spec")]
    broken += [sample("job", **{key: junk}) for key in ("name", "namespace", "labels", "annotations")]
    result = preview([*default_queue(), *broken], old=broken[::-1])
    assert result.exit_code in (0, 1)
    assert result.stdout.endswith(" refused\n")


@pytest.mark.parametrize(
    ("flags", "error"),
    [
        ((), "-f -: there are no objects in it"),
        (("--old", "-"), "standard input can be read only once"),
        (("-f", "gone.yaml"), "gone.yaml: No such file or directory"),
        (("--config", "gone.yaml"), "gone.yaml: No such file or directory"),
    ],
)
def test_unusable_input_exits_2_with_one_line(preview, flags, error):
    result = preview([], *flags)
    assert (result.exit_code, result.stdout, result.stderr) == (2, "", f"Error: {error}\n")


def test_a_closed_pipe_changes_nothing():
    reader, writer = os.pipe()
    os.close(reader)
    arguments = [sys.executable, "-m", "admission", "preview", "-f", SAMPLES]
    done = subprocess.run(arguments, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, b"")


def test_output_that_cannot_be_written_is_an_error():
    arguments = [sys.executable, "-m", "admission", "preview", "-f", SAMPLES]
    with (SAMPLES / "job.yaml").open() as read_only:
        done = subprocess.run(arguments, stdout=read_only, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (2, b"Error: cannot write the output: Bad file descriptor\n")


def test_totals_are_by_queue_and_leave_out_what_has_none(preview):
    other = sample("job", name="b", labels={QUEUE: "other"})
    lines = preview(
        [sample("job"), sample("pytorchjob"), other, sample("pod", labels={})], "-o", "table"
    ).stdout.splitlines()
    assert lines[-4:-1] == [
        "Queue gpu: 120 GB and 11 compute units",
        "Queue other: 40 GB and 4 compute units",
        "Total: 160 GB and 15 compute units",
    ]


def test_folders_inside_a_folder_are_read_only_with_recursive(tmp_path):
    (tmp_path / "a/b").mkdir(parents=True)
    (tmp_path / "top.yaml").write_text(dump([sample("job", name="top")]))
    (tmp_path / "a/b/deep.yml").write_text(dump([sample("job", name="deep")]))
    (tmp_path / "a/loop").symlink_to(tmp_path)

    def names(*flags):
        return [row[1] for row in rows(CliRunner().invoke(command, ["-f", str(tmp_path), *flags]))]

    assert (names(), names("-R")) == (["top"], ["deep", "top"])


def test_the_models_the_compute_and_the_chosen_profile_are_shown(preview):
    settings = {"backend": "dra", "gpus": {"models": {"A100": "a100-40gb", "H100": "h100-80gb"}}}
    by_memory = asking(sample("job", name="any"), {"slicetoll.io/gpu-memory": "18Gi"})
    assert rows(preview([by_memory, sample("job")], settings=settings)) == [
        ["Job", "any", "main", "2", "1 x 1g.20gb for 18Gi (or else 3g.20gb)", "A100, H100", "2", "40"],
        ["Job", "finetune", "main", "2", "1 x 2g.20gb", "H100", "4", "40"],
    ]
    assert "the price on the cheapest GPU model" in preview([by_memory], settings=settings).output


@pytest.mark.parametrize("settings", [None, {"unqueued": "deny"}])
def test_a_job_labelled_only_on_its_template_is_charged_through_its_pods(preview, settings):
    job = sample("job", labels=None)
    job["spec"]["template"]["metadata"] = {"labels": {QUEUE: "gpu"}}
    result = preview([job], settings=settings)
    assert (rows(result)[0][-1], "refused:" in result.stdout) == ("40", False)


def test_a_deployment_that_stays_as_written_is_charged_through_its_pods(preview):
    deployment, settings = sample("deployment"), {"chargeDeployments": "pods"}
    assert printed(preview([deployment], "-o", "yaml", settings=settings)) == [deployment]
    assert rows(preview([deployment], settings=settings))[0][-1] == "30"


def test_namespaces_are_exempt_or_unmanaged_as_in_the_server(preview):
    settings = {"exemptNamespaces": ["static"], "managedNamespaceSelector": {"matchLabels": {"kueue": "on"}}}
    spaces = [
        {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": {"kueue": name}}}
        for name in ("on", "off")
    ]
    result = preview([*spaces, *(sample("job", namespace=n) for n in ("on", "off", "static", "x"))], settings=settings)
    charged = {row[1]: row[-1] for row in rows(result)}
    assert charged == {"on/finetune": "40", "off/finetune": "no queue", "x/finetune": "no queue"}
    assert "nothing in static is sent to slicetoll" in result.stdout
    assert result.stdout.count("give its Namespace with -f too") == 1


def test_the_pods_of_a_queued_workload_pass_when_unqueued_slices_are_denied(preview):
    result = preview([*samples("queues.yaml"), sample("job"), sample("pod", labels={})], settings={"unqueued": "deny"})
    assert [row[-1] for row in rows(result)] == ["40", "refused"]
    assert "will be refused" not in result.stdout
