"""A real nginx and a real rsyslog, each on a loopback port and with a configuration of its own."""

import os
import socket
import subprocess
import time
from contextlib import contextmanager, suppress

from tools.services.daemon import HOST, ServiceError, free_ports

START_TIMEOUT_S = 60


def connect(port):
    return socket.create_connection((HOST, port), timeout=START_TIMEOUT_S)


@contextmanager
def serving(command, port, zone):
    env = os.environ | {"PATH": os.environ["PATH"] + ":/usr/sbin", "TZ": zone}
    deadline = time.monotonic() + START_TIMEOUT_S
    with subprocess.Popen(command, env=env, stdin=subprocess.DEVNULL) as process:
        try:
            while True:
                with suppress(ConnectionRefusedError), connect(port):
                    break
                if process.poll() is not None or time.monotonic() > deadline:
                    raise ServiceError(f"{command[0]} did not start")
                time.sleep(0.02)
            yield port
        finally:
            process.kill()


def nginx(folder, zone):
    """It answers "hello", and logs to access.log in its default format."""
    (port,) = free_ports(1)
    kinds = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
    (folder / "nginx.conf").write_text(f"""
        daemon off; master_process off; pid nginx.pid;
        events {{}}
        http {{
            {" ".join(f"{kind}_temp_path {kind};" for kind in kinds)}
            access_log access.log;
            server {{ listen {HOST}:{port}; location / {{ return 200 "hello"; }} }}
        }}""")
    return serving(["nginx", "-p", folder, "-c", "nginx.conf", "-e", "stderr"], port, zone)


def rsyslog(folder, zone, bootstrap, topics_by_template):
    """It takes messages over TCP, and sends each to every topic, by the template of that topic."""
    (port,) = free_ports(1)
    actions = (
        f'action(type="omkafka" broker="{bootstrap}" topic="{topic}" template="{template}")\n'
        for template, topic in topics_by_template.items()
    )
    (folder / "rsyslog.conf").write_text(f"""
        global(workDirectory="{folder}" net.enableDNS="off"
               parser.escapeControlCharactersOnReceive="off")
        module(load="imtcp")
        module(load="omkafka")
        input(type="imtcp" address="{HOST}" port="{port}" ruleset="received")
        ruleset(name="received") {{ {"".join(actions)} }}
        action(type="omfile" file="{folder}/own.log")""")
    return serving(["rsyslogd", "-n", "-f", folder / "rsyslog.conf", "-i", "NONE"], port, zone)
