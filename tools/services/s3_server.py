"""SeaweedFS's S3 gateway, which checks signatures, with its master, filer and volume server."""

import hashlib
import hmac
import http.client
import json
import secrets
import shutil
import time
from collections.abc import Mapping
from urllib.parse import quote, urlsplit

from tools import project
from tools.services.daemon import HOST, Daemon, free_ports

DAEMON = Daemon("s3")
BUCKET = "weir"
SCOPE = "us-east-1/s3/aws4_request"
PARTS = ("master", "volume", "filer", "s3")


def can_be_had() -> bool:
    """Debian does not package it."""
    return shutil.which("micromamba") is not None


def start() -> dict[str, str]:
    weed = project.download("seaweedfs") / "bin" / "weed"
    login = {"accessKey": "weir", "secretKey": secrets.token_hex(12)}
    identity = {"name": "weir", "credentials": [login], "actions": ["Admin", "Read", "Write"]}
    (DAEMON.folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    flags = [f"{part}.port{kind}" for part in PARTS for kind in ("", ".grpc")]
    ports = dict(zip(flags, free_ports(len(flags)), strict=True))
    DAEMON.start(
        weed,
        "server",
        "-dir=.",
        f"-ip={HOST}",
        f"-ip.bind={HOST}",
        "-master.telemetry=false",
        "-master.volumeSizeLimitMB=256",
        "-volume.max=64",
        "-volume.minFreeSpace=0",
        "-filer.localSocket=filer.sock",
        "-s3",
        "-s3.localSocket=s3.sock",
        "-s3.config=s3.json",
        "-s3.port.iceberg=0",
        *(f"-{flag}={port}" for flag, port in ports.items()),
    )
    return {
        "S3_ENDPOINT": f"http://{HOST}:{ports['s3.port']}",
        "S3_ACCESS_KEY": login["accessKey"],
        "S3_SECRET_KEY": login["secretKey"],
        "S3_BUCKET": BUCKET,
    }


def signature(secret_key: str, moment: str, canonical_request: str) -> str:
    scope = f"{moment[:8]}/{SCOPE}"
    digest = hashlib.sha256(canonical_request.encode()).hexdigest()
    key = f"AWS4{secret_key}".encode()
    for step in [*scope.split("/"), f"AWS4-HMAC-SHA256\n{moment}\n{scope}\n{digest}"]:
        key = hmac.digest(key, step.encode(), "sha256")
    return key.hex()


def request(
    settings: Mapping[str, str], method: str, key: str, body: bytes = b"", query: str = ""
) -> tuple[int, bytes]:
    """A signed request to the bucket. The query must be sorted and encoded."""
    server = urlsplit(settings["S3_ENDPOINT"]).netloc
    path = quote(f"/{settings['S3_BUCKET']}/{key}")
    moment = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
    digest = hashlib.sha256(body).hexdigest()
    headers = {"host": server, "x-amz-content-sha256": digest, "x-amz-date": moment}
    lines = [f"{name}:{value}" for name, value in headers.items()]
    names = ";".join(headers)
    canonical = "\n".join([method, path, query, *lines, "", names, digest])
    headers["authorization"] = (
        f"AWS4-HMAC-SHA256 Credential={settings['S3_ACCESS_KEY']}/{moment[:8]}/{SCOPE}, "
        f"SignedHeaders={names}, "
        f"Signature={signature(settings['S3_SECRET_KEY'], moment, canonical)}"
    )
    connection = http.client.HTTPConnection(server, timeout=60)
    try:
        connection.request(method, f"{path}?{query}" if query else path, body, headers)
        reply = connection.getresponse()
        return reply.status, reply.read()
    finally:
        connection.close()


def answers(settings: dict[str, str]) -> bool:
    """It also creates the bucket. Its first write waits for a volume."""
    try:
        request(settings, "PUT", "")
        return request(settings, "PUT", "ready", b"yes")[0] == 200
    except OSError:
        return False
