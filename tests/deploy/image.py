"""Runs the Dockerfile's steps and command without Docker: `python -m tests.deploy.image`.

The image's paths are moved under a temporary directory, and the daemon listens on loopback.
It installs every dependency afresh, which is why pytest does not collect it.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.deploy.shipped import DEPLOY, ROOT, assert_rights_are_apart, new_tokens
from tests.support.daemon import Daemon
from tests.support.prometheus import check


def stages():
    """For each stage, its pairs of instruction and argument."""
    found = []
    for line in (DEPLOY / "Dockerfile").read_text().replace("\\\n", "").splitlines():
        instruction, _, argument = line.partition(" ")
        if instruction == "FROM":
            found.append([])
        elif instruction.isupper():
            found[-1].append((instruction, argument))
    return found


def build(steps, root):
    source = root / "src"
    source.mkdir()
    allowed = {line.strip("!/") for line in (ROOT / ".dockerignore").read_text().splitlines()}
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for instruction, argument in steps:
        if instruction == "COPY":
            *names, target = argument.split()
            assert allowed.issuperset(names), f".dockerignore leaves out one of {names}"
            for name in names:
                (shutil.copytree if Path(ROOT, name).is_dir() else shutil.copy)(
                    ROOT / name, source / target
                )
        elif instruction == "RUN":
            command = argument.replace("/opt/", f"{root}/opt/")
            environment = os.environ | {"PATH": path}
            subprocess.run(command, shell=True, check=True, cwd=source, env=environment)
    shutil.rmtree(source)


def run(image, root):
    variables = dict(pair.split("=") for pair in image["ENV"].split())
    binaries = f"{root}{variables['PATH'].removesuffix(':$PATH')}"
    data = Path(f"{root}{variables['MONITOR_DATA_DIR']}")
    tokens = new_tokens(root)
    environment = {"PATH": binaries, "MONITOR_DATA_DIR": str(data)} | {
        f"MONITOR_AUTH__{name}S": token for name, token in tokens.items() if "TOKEN" in name
    }
    command = json.loads(image["ENTRYPOINT"]) + json.loads(image["CMD"])
    with Daemon(root / image["WORKDIR"].lstrip("/"), env=environment, command=command) as daemon:
        port = variables["MONITOR_LISTEN"].rpartition(":")[2]
        probe = image["HEALTHCHECK"].partition(" CMD ")[2].replace(port, str(daemon.port))
        check(*json.loads(probe), env=environment)
        assert_rights_are_apart(daemon, tokens)
        assert "<html" in daemon.http.get("/", auth=("", tokens["READ_TOKEN"])).text
        assert daemon.stop() == 0
        assert subprocess.run(json.loads(probe), env=environment, capture_output=True).returncode
    assert any(data.iterdir())


def main():
    building, final = stages()
    with tempfile.TemporaryDirectory() as root:
        build(building, Path(root))
        run(dict(final), Path(root))
    print("The image's steps, command and health check work.")


if __name__ == "__main__":
    main()
