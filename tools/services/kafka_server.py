"""One Kafka node in KRaft mode, with a plain listener and a SASL_SSL listener."""

import base64
import secrets
from pathlib import Path

from confluent_kafka import KafkaException, Producer

from tools import project
from tools.services.daemon import HOST, Daemon, free_ports

DAEMON = Daemon("kafka")
SASL_USER = "weir"

SINGLE_NODE_PROPERTIES = """\
process.roles=broker,controller
node.id=1
controller.quorum.voters=1@{controller}
controller.listener.names=CONTROLLER
log.dirs=data

# One node cannot meet the default replication.
offsets.topic.replication.factor=1
offsets.topic.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
transaction.state.log.num.partitions=1

# Test records carry timestamps of long ago, which retention would delete at once.
log.retention.ms=-1
"""
# Whatever a client could notice (time-outs, size limits, topic creation) keeps Kafka's default.
OWN_PROPERTIES = """\
listeners=PLAINTEXT://{plain},SASL_SSL://{secure},CONTROLLER://{controller}
advertised.listeners=PLAINTEXT://{plain},SASL_SSL://{secure}
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,CONTROLLER:PLAINTEXT
inter.broker.listener.name=PLAINTEXT
group.initial.rebalance.delay.ms=0

log.segment.delete.delay.ms=1000
# On a busy machine the broker's heartbeats to its own controller come late.
broker.session.timeout.ms=120000

ssl.keystore.type=PEM
ssl.keystore.location=keystore.pem
sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512
listener.name.sasl_ssl.plain.sasl.jaas.config=\\
  org.apache.kafka.common.security.plain.PlainLoginModule required user_{user}="{password}";
listener.name.sasl_ssl.scram-sha-256.sasl.jaas.config=\\
  org.apache.kafka.common.security.scram.ScramLoginModule required;
listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config=\\
  org.apache.kafka.common.security.scram.ScramLoginModule required;
"""


def start() -> dict[str, str]:
    java = ["java", "-Xmx1g", "-XX:+UseSerialGC", "-cp", f"{project.download('kafka')}/*"]
    plain, secure, controller = (f"{HOST}:{port}" for port in free_ports(3))
    password = secrets.token_hex(12)
    properties = (SINGLE_NODE_PROPERTIES + OWN_PROPERTIES).format(
        plain=plain, secure=secure, controller=controller, user=SASL_USER, password=password
    )
    (DAEMON.folder / "server.properties").write_text(properties)
    ca_file = create_certificates()
    format_storage(java, password)
    DAEMON.start(*java, "kafka.Kafka", "server.properties")
    return {
        "KAFKA_BOOTSTRAP": plain,
        "KAFKA_SASL_SSL_BOOTSTRAP": secure,
        "KAFKA_CA_FILE": str(ca_file),
        "KAFKA_SASL_USER": SASL_USER,
        "KAFKA_SASL_PASSWORD": password,
    }


def answers(settings: dict[str, str]) -> bool:
    """Asks for a producer id, which also makes the broker create its transaction log now."""
    producer = Producer(
        {
            "bootstrap.servers": settings["KAFKA_BOOTSTRAP"],
            "transactional.id": "dev-up",
            "log_level": 0,
        }
    )
    try:
        producer.init_transactions(2)
    except KafkaException:
        return False
    return True


def create_certificates() -> Path:
    """Writes the broker's keystore.pem, and returns the certificate of the CA that signed it."""
    request = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "365"]
    DAEMON.prepare(*request, "-subj", "/CN=weir dev CA", "-keyout", "ca.key", "-out", "ca.pem")
    DAEMON.prepare(
        *request,
        *("-subj", "/CN=localhost", "-keyout", "broker.key", "-out", "broker.pem"),
        *("-CA", "ca.pem", "-CAkey", "ca.key"),
        *("-addext", f"subjectAltName=DNS:localhost,IP:{HOST}"),
        *("-addext", "basicConstraints=CA:FALSE"),
    )
    parts = [(DAEMON.folder / name).read_text() for name in ("broker.key", "broker.pem")]
    (DAEMON.folder / "keystore.pem").write_text("".join(parts))
    return DAEMON.folder / "ca.pem"


def format_storage(java: list[str], password: str) -> None:
    cluster_id = base64.urlsafe_b64encode(secrets.token_bytes(16)).decode().rstrip("=")
    logins = [
        f"--add-scram=SCRAM-SHA-{bits}=[name={SASL_USER},password={password}]"
        for bits in (256, 512)
    ]
    DAEMON.prepare(
        *java,
        *("kafka.tools.StorageTool", "format", "--config=server.properties"),
        f"--cluster-id={cluster_id}",
        *logins,
    )
