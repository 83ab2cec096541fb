"""PostgreSQL, Redis and S3 on free loopback ports."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psutil
import psycopg
import pytest
import redis


def free_port():
    """Below those that the system hands out, so that no other socket takes it before its server is up."""
    while True:
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", port := 11_000 + secrets.randbelow(21_000)))
            return port


def wait_for(condition, seconds=180, ignoring=(), pause=0.1):
    deadline = time.monotonic() + seconds
    while True:
        try:
            if result := condition():
                return result
        except ignoring:
            pass
        assert time.monotonic() < deadline, "timed out"
        time.sleep(pause)


def find_program(name):
    """Skips the test without the program, except in CI, where it fails."""
    debian = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    found = str(debian[-1]) if debian else shutil.which(name)
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return found


class Server:
    def stop(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()


class Postgres(Server):
    def __init__(self):
        initdb = find_program("initdb")
        self.port, self.folder = free_port(), tempfile.mkdtemp(prefix="recaudit-pg-")
        # PostgreSQL refuses to run as root.
        self.user = "nobody" if os.geteuid() == 0 else None
        if self.user:
            shutil.chown(self.folder, self.user)
        command = [
            initdb,
            "-D",
            self.folder,
            "-U",
            "postgres",
            "-A",
            "trust",
            "-E",
            "UTF8",
            "--no-locale",
            "--no-sync",
        ]
        subprocess.run(command, user=self.user, cwd=self.folder, check=True, capture_output=True)

    def start(self):
        command = [
            find_program("postgres"),
            "-D",
            self.folder,
            "-p",
            str(self.port),
            "-h",
            "127.0.0.1",
            "-k",
            "",
            "-F",
        ]
        self.process = subprocess.Popen(command, user=self.user, cwd=self.folder, stderr=subprocess.DEVNULL)
        wait_for(
            lambda: psycopg.connect(self.url("postgres")).close() is None, ignoring=psycopg.OperationalError
        )

    def stop(self):
        self.process.send_signal(signal.SIGINT)
        self.process.wait()

    @contextmanager
    def frozen(self):
        """As a paused machine would be, but its kernel still accepts connections."""
        leader = psutil.Process(self.process.pid)
        leader.suspend()
        processes = [leader, *leader.children()]
        try:
            for process in processes:
                with suppress(psutil.NoSuchProcess):
                    process.suspend()
            yield
        finally:
            for process in processes:
                with suppress(psutil.NoSuchProcess):
                    process.resume()

    def url(self, database):
        return f"postgresql://postgres@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        name = f"test_{uuid.uuid4().hex}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)


class Redis(Server):
    def __init__(self, *arguments):
        self.port, self.arguments = free_port(), list(map(str, arguments))
        self.url = f"redis://127.0.0.1:{self.port}/0"

    def start(self):
        command = [
            find_program("redis-server"),
            "--port",
            str(self.port),
            "--bind",
            "127.0.0.1",
            "--save",
            "",
            *self.arguments,
        ]
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        wait_for(redis.Redis.from_url(self.url).ping, ignoring=redis.ConnectionError)


class S3(Server):
    """moto's S3 server. `environment` points the AWS SDK at it, and at nothing else."""

    def __init__(self):
        self.port = free_port()
        self.endpoint = f"http://127.0.0.1:{self.port}"
        self.environment = {
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_ENDPOINT_URL_S3": self.endpoint,
            "AWS_ACCESS_KEY_ID": "dummy",
            "AWS_SECRET_ACCESS_KEY": "dummy",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "no_proxy": "127.0.0.1",
        }

    def start(self):
        command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(self.port)]
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        wait_for(lambda: httpx.get(self.endpoint, trust_env=False), ignoring=httpx.TransportError)

    def put(self, uri, content):
        # moto takes the owner from a signature that it does not check.
        signed = {"Authorization": "AWS4-HMAC-SHA256 Credential=dummy/20260101/us-east-1/s3/aws4_request"}
        address = f"{self.endpoint}/{uri.removeprefix('s3://')}"
        httpx.put(address, content=content, headers=signed, trust_env=False).raise_for_status()

    def new_bucket(self):
        name = f"test-{uuid.uuid4().hex}"
        httpx.put(f"{self.endpoint}/{name}", trust_env=False).raise_for_status()
        return f"s3://{name}/recaudit"
