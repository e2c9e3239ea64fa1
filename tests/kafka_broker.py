"""A broker that tests may kill, and a proxy in front of it that can lose what passes through."""

import contextlib
import socket
import struct
import threading

from tools import project
from tools.services import kafka_server
from tools.services.daemon import HOST, Daemon, free_ports

OWN_PROPERTIES = """\
listeners=DIRECT://{direct},PROXIED://{behind_proxy},CONTROLLER://{controller}
advertised.listeners=DIRECT://{direct},PROXIED://{proxy}
listener.security.protocol.map=DIRECT:PLAINTEXT,PROXIED:PLAINTEXT,CONTROLLER:PLAINTEXT
inter.broker.listener.name=DIRECT
authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
allow.everyone.if.no.acl.found=true

# So that what Kafka does after a time happens soon.
transaction.abort.timed.out.transaction.cleanup.interval.ms=200
offsets.retention.check.interval.ms=1000
offsets.retention.minutes={retention_minutes}
"""
PRODUCE = 0
END_TRANSACTION = 26


class Broker:
    """The tests' clients connect to `address`, and weir connects to `proxy.address`."""

    def __init__(self, folder):
        self.daemon = Daemon(str(folder))
        direct, behind_proxy, controller = free_ports(3)
        self.address = f"{HOST}:{direct}"
        self.proxy = Proxy(behind_proxy)
        self.addresses = {
            "direct": self.address,
            "behind_proxy": f"{HOST}:{behind_proxy}",
            "controller": f"{HOST}:{controller}",
            "proxy": self.proxy.address,
        }
        self.java = ["java", "-Xmx400m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]
        self.java += ["-cp", f"{project.download('kafka')}/*"]
        self.retention_minutes = None

    def start(self, retention_minutes=60):
        """Does nothing if it is running with that retention of offsets."""
        if self.daemon.pid() and retention_minutes == self.retention_minutes:
            return
        self.kill()
        self.retention_minutes = retention_minutes
        properties = (kafka_server.SINGLE_NODE_PROPERTIES + OWN_PROPERTIES).format(
            retention_minutes=retention_minutes, **self.addresses
        )
        (self.daemon.folder / "server.properties").write_text(properties)
        if not (self.daemon.folder / "data").exists():
            self.daemon.prepare(
                *self.java,
                *("kafka.tools.StorageTool", "format", "--config=server.properties"),
                "--cluster-id=d2VpciB0ZXN0IGJyb2tlcg",
            )
        self.daemon.start(*self.java, "kafka.Kafka", "server.properties")
        self.daemon.wait_until(lambda: kafka_server.answers({"KAFKA_BOOTSTRAP": self.address}))

    def kill(self):
        self.daemon.kill()


def frames(connection):
    """Kafka's requests or responses, each with the length that leads it."""
    with contextlib.suppress(OSError), connection.makefile("rb") as stream:
        while len(head := stream.read(4)) == 4:
            yield head + stream.read(int.from_bytes(head))


def hang_up(*connections):
    for connection in connections:
        with contextlib.suppress(OSError):
            connection.shutdown(socket.SHUT_RDWR)


class Proxy:
    def __init__(self, broker_port):
        self.broker_port = broker_port
        self.listener = socket.create_server((HOST, 0))
        self.address = f"{HOST}:{self.listener.getsockname()[1]}"
        self.connections = set()
        self.has_lost = threading.Event()
        self.reset()
        threading.Thread(target=self._accept, daemon=True).start()

    def reset(self):
        self.is_cut = False
        self.loses = None
        self.has_seen_records = False

    def cut(self):
        """Ends all connections, and lets no new one through until reset()."""
        self.is_cut = True
        hang_up(*self.connections.copy())

    def lose_commit(self, part, then=lambda: None):
        """Loses the "request" or the "reply" that ends the next transaction with records."""
        self.has_lost.clear()
        self.has_seen_records = False
        self.then = then
        self.loses = part

    def close(self):
        self.cut()
        hang_up(self.listener)
        self.listener.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client, _ = self.listener.accept()
                threading.Thread(target=self._serve, args=[client], daemon=True).start()

    def _serve(self, client):
        self.connections.add(client)
        with client, contextlib.suppress(OSError):
            if not self.is_cut:
                with socket.create_connection((HOST, self.broker_port)) as broker:
                    doomed = set()
                    replies = threading.Thread(
                        target=self._pass_replies, args=[broker, client, doomed], daemon=True
                    )
                    replies.start()
                    self._pass_requests(client, broker, doomed)
                    replies.join()
        self.connections.discard(client)

    def _pass_requests(self, client, broker, doomed):
        with contextlib.suppress(OSError):
            for request in frames(client):
                kind, _, correlation_id = struct.unpack_from(">hhi", request, 4)
                self.has_seen_records |= kind == PRODUCE
                if kind == END_TRANSACTION and self.has_seen_records and self.loses:
                    part, self.loses = self.loses, None
                    if part == "request":
                        self._note_loss()
                        break
                    doomed.add(correlation_id)
                broker.sendall(request)
        hang_up(client, broker)

    def _pass_replies(self, broker, client, doomed):
        with contextlib.suppress(OSError):
            for reply in frames(broker):
                if int.from_bytes(reply[4:8]) in doomed:
                    self._note_loss()
                    break
                client.sendall(reply)
        hang_up(client, broker)

    def _note_loss(self):
        self.then()
        self.has_lost.set()
