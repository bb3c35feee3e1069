"""An S3 server on loopback."""

import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

from pyarrow import fs

os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
SECRET = "not-to-be-shown"


@contextmanager
def s3_store():
    """Yields a function from a path in the bucket to its URL."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def url(path, bucket="bucket"):
        return f"s3://key:{SECRET}@{bucket}/{path}?region=us-east-1&scheme=http&endpoint_override=127.0.0.1:{port}"

    def listens():
        with socket.socket() as probe:
            return not probe.connect_ex(("127.0.0.1", port))

    command = [sys.executable, "-m", "moto.server", "--host", "127.0.0.1", "--port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            while not listens():
                assert server.poll() is None
                time.sleep(0.1)
            fs.FileSystem.from_uri(url("") + "&allow_bucket_creation=true")[0].create_dir("bucket")
            yield url
        finally:
            server.kill()
