"""Spark's executors are made by its driver and not by the operator. With no kubelet, the driver runs here."""

import sys

from e2e.harness import Process
from e2e.harness.operators import SPARK_ENV

_APPLICATION = """
import os, time, pyspark
parent, context = os.getppid(), pyspark.SparkContext()
while os.getppid() == parent:
    time.sleep(0.2)
"""


class Driver:
    """Keeps one process in step with the namespace's driver Pod."""

    def __init__(self, cluster, folder):
        self._cluster, self._folder, self._uid, self._process = cluster, folder, None, None

    def follow(self, pods):
        drivers = (pod for pod in pods if pod["metadata"].get("labels", {}).get("spark-role") == "driver")
        pod = next((pod for pod in drivers if pod["status"]["phase"] == "Running"), None)
        if (uid := pod and pod["metadata"]["uid"]) != self._uid:
            if self._process:
                self._process.terminate()  # on which it deletes its executors
            self._process = pod and self._start(pod)
            self._uid = uid

    def _start(self, pod):
        """As the image's entry point does, with the Pod's ConfigMaps as files."""
        folder = self._folder
        for volume in (volume for volume in pod["spec"]["volumes"] if "configMap" in volume):
            mounted = self._cluster.get("ConfigMap", volume["configMap"]["name"], pod["metadata"]["namespace"])
            for name, text in mounted["data"].items():
                (folder / name).write_text(text.replace("/opt/spark/pod-template", str(folder)))
        (folder / "application.py").write_text(_APPLICATION)
        if (template := folder / "podspec-configmap-key").exists():
            template.replace(folder / "pod-spec-template.yml")
        outside = ("kubernetes.submitInDriver=false", "driver.host=127.0.0.1", "ui.enabled=false")
        command = [f"{SPARK_ENV['SPARK_HOME']}/bin/spark-submit", "--deploy-mode", "client"]
        command += ["--properties-file", folder / "spark.properties"]
        command += [word for setting in outside for word in ("--conf", f"spark.{setting}")]
        env = SPARK_ENV | {"KUBECONFIG": str(self._cluster.kubeconfig), "PYSPARK_PYTHON": sys.executable}
        process = Process([*command, folder / "application.py"], folder / "driver.log", env)
        process.start()
        return process
