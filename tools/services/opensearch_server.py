"""One node of conda-forge's OpenSearch, for the slow tests and the benchmark."""

import json
import os
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from tools import project
from tools.services.daemon import HOST, free_ports
from tools.services.programs import HttpProgram

AS_NOBODY = ("setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups")


class OpenSearch(HttpProgram):
    """It does not run as root. So root runs it as nobody, from a copy that nobody owns."""

    ready_path = "/_cluster/health?wait_for_status=yellow&timeout=1s"

    def __init__(self, most_request_bytes: int = 100 << 20) -> None:
        installed = project.download("opensearch") / "libexec/opensearch"
        self.home = tempfile.TemporaryDirectory(prefix="weir-opensearch-")
        super().__init__(Path(self.home.name))
        shutil.copytree(installed, self.folder, dirs_exist_ok=True)
        (self.folder / "plugins").mkdir(exist_ok=True)
        settings = {
            "discovery.type": "single-node",
            "network.host": HOST,
            "http.port": self.port,
            "transport.port": free_ports(1)[0],
            "http.max_content_length": f"{most_request_bytes}b",
            "cluster.routing.allocation.disk.threshold_enabled": False,
        }
        (self.folder / "config/opensearch.yml").write_text(json.dumps(settings))
        (self.folder / "config/jvm.options").write_text("-Xms1g\n-Xmx1g\n-XX:+UseSerialGC\n")
        if os.geteuid() == 0:
            subprocess.run(["chown", "-R", "nobody", self.folder], check=True)

    def __exit__(self, *_: object) -> None:
        self.kill()
        self.home.cleanup()

    def command(self) -> Sequence[str]:
        java_home = Path(shutil.which("java") or "").resolve().parent.parent
        return [
            *(AS_NOBODY if os.geteuid() == 0 else ()),
            *("env", f"OPENSEARCH_JAVA_HOME={java_home}", f"OPENSEARCH_TMPDIR={self.folder}"),
            "bin/opensearch",
        ]
