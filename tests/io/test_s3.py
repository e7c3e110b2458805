"""s3:// URLs, against a MinIO server on this machine."""

import gzip
import hashlib
import hmac
import http.client
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from urllib.parse import urlencode

import numpy as np
import pandas as pd
import pytest
from pyarrow import fs

import fastf1
from fastf1._io.source import Source
from fastf1._tables.columns import Wanted

pytestmark = pytest.mark.skipif(
    not shutil.which("minio"), reason="needs minio, from conda-forge's minio-server"
)
KEY, SECRET, REGION = "made-up-key", "made-up-secret", "us-east-1"
ROWS = pd.DataFrame({"y_true": ["cat", "cat", "hen", "hen"], "y_pred": ["cat", "hen", "hen", "hen"]})


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def serving(folder):
    """The server's process and a function that stores an object. Nothing here calls beyond 127.0.0.1."""
    port = free_port()
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        for name, value in {
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
            "AWS_ACCESS_KEY_ID": KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_REGION": REGION,
            "MINIO_UPDATE": "off",
            "MINIO_BROWSER": "off",
            "MINIO_SITE_REGION": REGION,
            "MINIO_ROOT_USER": KEY,
            "MINIO_ROOT_PASSWORD": SECRET,
        }.items():
            patch.setenv(name, value)
        addresses = ["--address", f"127.0.0.1:{port}", "--console-address", f"127.0.0.1:{free_port()}"]
        command = ["minio", "server", "--quiet", "--certs-dir", folder / "certs", *addresses, folder / "data"]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as server:
            try:
                yield server, bucket_of(server, port)
            finally:
                server.kill()


def bucket_of(server, port):
    options = {"access_key": KEY, "secret_key": SECRET, "region": REGION, "allow_bucket_creation": True}
    system = fs.S3FileSystem(endpoint_override=f"http://127.0.0.1:{port}", allow_delayed_open=True, **options)

    def put(name, data):
        with system.open_output_stream(f"bucket/{name}", compression=None) as stream:
            stream.write(data.encode() if isinstance(data, str) else data)

    for _ in range(300):
        assert server.poll() is None, "The server stopped."
        with suppress(OSError):
            system.create_dir("bucket")
            return put
        time.sleep(0.1)
    raise TimeoutError("The server did not start.")


@pytest.fixture(scope="module")
def put(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("minio")) as (_, put):
        yield put


def test_every_format(put, tmp_path):
    put("formats/day=1/a.parquet", ROWS.to_parquet())
    put("formats/day=1/b.csv.gz", gzip.compress(ROWS.to_csv().encode()))
    put("formats/day=2/c d.jsonl", ROWS.to_json(orient="records", lines=True))
    put("formats/day=2/000000_0", ROWS.to_parquet())
    put("formats/_temporary/0/a.csv", ROWS.to_csv())
    put("formats/_SUCCESS", "")
    put("formats-of-old/a.csv", ROWS.to_csv())
    for pattern, rows in {
        "": 16,
        "/": 16,
        "/day=1/a.parquet": 4,
        "/*/*.jsonl": 4,
        "/**/*.csv*": 4,
        "/day=[2]": 8,
    }.items():
        counts = fastf1.count(f"s3://bucket/formats{pattern}")
        assert (counts.n_samples, counts.score("accuracy")) == (rows, 0.75)
    assert fastf1.count("s3://bucket/formats", by="day")[2].n_samples == 8
    np.save(tmp_path / "a.npy", ROWS["y_true"].to_numpy(str))
    put("truth.npy", (tmp_path / "a.npy").read_bytes())
    paired = fastf1.count("s3://bucket/formats/day=1/a.parquet", truth="s3://bucket/truth.npy")
    assert paired.score("accuracy") == 0.75


def test_a_listing_of_more_than_one_page(put):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: put(f"many/part-{n}.csv", f"y_true,y_pred\n{n},{n}\n"), range(1010)))
    assert fastf1.count("s3://bucket/many").labels.tolist() == list(range(1010))


def test_what_is_not_there_or_not_plain_files(put):
    for url in ("s3://bucket/nothing", "s3://bucket/*.none", "s3://no-bucket/a.csv"):
        with pytest.raises(FileNotFoundError):
            fastf1.count(url)
    put("delta/day=1/a.parquet", ROWS.to_parquet())
    put("delta/_delta_log/0.json", "{}")
    with pytest.raises(ValueError, match="Delta table"):
        fastf1.count("s3://bucket/delta/day=1")


def test_wrong_keys(put, monkeypatch):
    put("a.csv", ROWS.to_csv())
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "not-the-secret")
    result = subprocess.run(
        [sys.executable, "-m", "fastf1", "score", "s3://bucket/a.csv"], capture_output=True, text=True
    )
    assert (result.returncode, result.stdout) == (2, "")
    assert "AWS_ACCESS_KEY_ID" in result.stderr and "not-the-secret" not in result.stderr


def test_a_server_that_stops_halfway(tmp_path):
    """The command runs as usual, but for killing the server once the first block has been counted."""
    code = (
        "import os, signal, sys; from fastf1 import _cli, _progress; server = int(sys.argv.pop());"
        "_progress.Progress.advance = lambda _, steps: steps and os.kill(server, signal.SIGKILL); _cli.main()"
    )
    with serving(tmp_path) as (server, put):
        put("long.csv", "y_true,y_pred\n" + "cat,hen\n" * 6_000_000)
        command = [sys.executable, "-c", code, "score", "s3://bucket/long.csv", str(server.pid)]
        result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (2, "")
    assert "'s3://bucket/long.csv' cannot be read" in result.stderr


def test_names_that_look_like_globs_or_objects(put):
    put("run[1]/a.csv", ROWS.to_csv())
    put("run1/a.csv", ROWS[:1].to_csv())
    assert fastf1.count("s3://bucket/run[1]/").n_samples == 4
    assert fastf1.count("s3://bucket/run[12]/").n_samples == 1
    put("both", ROWS[:1].to_csv())
    assert fastf1.count("s3://bucket/both").n_samples == 1
    with pytest.raises(FileNotFoundError):  # as for a file on disk
        fastf1.count("s3://bucket/both/")


@pytest.mark.parametrize("name", ["changing.csv", "changing.parquet"])
def test_an_object_that_is_replaced_during_the_read(put, name):
    def save(rows):
        put(name, rows.to_csv() if name.endswith("csv") else rows.to_parquet(compression=None))

    save(ROWS)
    batches = Source([f"s3://bucket/{name}"], ["y_true"]).map(len, Wanted(["y_true"]))
    next(batches)
    save(ROWS.replace("cat", "bat"))
    with pytest.raises(ValueError, match="changed, replaced or removed"):
        list(batches)


def test_a_bucket_in_another_region(put, monkeypatch):
    put("region/a.csv", ROWS.to_csv())
    monkeypatch.setenv("AWS_REGION", "eu-west-3")
    for url in ("s3://bucket/region/a.csv", "s3://bucket/region/"):
        assert fastf1.count(url).n_samples == 4


def keys_limited_to(prefix):
    """Asks the test's server for temporary keys, in a request signed with AWS's version 4."""
    statements = [
        {"Action": "s3:GetObject", "Resource": f"arn:aws:s3:::bucket/{prefix}"},
        {
            "Action": "s3:ListBucket",
            "Resource": "arn:aws:s3:::bucket",
            "Condition": {"StringLike": {"s3:prefix": prefix}},
        },
    ]
    policy = {"Version": "2012-10-17", "Statement": [each | {"Effect": "Allow"} for each in statements]}
    body = urlencode({"Action": "AssumeRole", "Version": "2011-06-15", "Policy": json.dumps(policy)})
    host, now = (
        os.environ["AWS_ENDPOINT_URL"].removeprefix("http://"),
        time.strftime("%Y%m%dT%H%M%SZ", time.gmtime()),
    )
    scope, signed = f"{now[:8]}/{REGION}/sts/aws4_request", "host;x-amz-date"

    def digest(text):
        return hashlib.sha256(text.encode()).hexdigest()

    request = f"POST\n/\n\nhost:{host}\nx-amz-date:{now}\n\n{signed}\n{digest(body)}"
    key = f"AWS4{SECRET}".encode()
    for part in (*scope.split("/"), f"AWS4-HMAC-SHA256\n{now}\n{scope}\n{digest(request)}"):
        key = hmac.digest(key, part.encode(), "sha256")
    signature = f"Credential={KEY}/{scope}, SignedHeaders={signed}, Signature={key.hex()}"
    headers = {
        "Authorization": f"AWS4-HMAC-SHA256 {signature}",
        "Content-Type": "application/x-www-form-urlencoded",
        "X-Amz-Date": now,
    }
    with closing(http.client.HTTPConnection(host)) as connection:
        connection.request("POST", "/", body, headers)
        answer = connection.getresponse().read().decode()
    tags = {
        "ACCESS_KEY_ID": "AccessKeyId",
        "SECRET_ACCESS_KEY": "SecretAccessKey",
        "SESSION_TOKEN": "SessionToken",
    }
    return {f"AWS_{name}": re.search(f"<{tag}>(.*?)<", answer)[1] for name, tag in tags.items()}


def test_keys_that_may_read_only_one_folder(put, monkeypatch):
    for name in ("out/a.csv", "secret/a.csv"):
        put(name, ROWS.to_csv())
    for name, value in keys_limited_to("out/*").items():
        monkeypatch.setenv(name, value)
    for url in ("out/", "out", "out/*.csv", "out/a.csv"):
        assert fastf1.count(f"s3://bucket/{url}").n_samples == 4
    for url in ("secret/", "secret/a.csv"):
        with pytest.raises(ValueError, match="ACCESS_DENIED"):
            fastf1.count(f"s3://bucket/{url}")


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
@pytest.mark.parametrize("name", ["long.csv", "long.parquet"])
def test_ctrl_c_while_the_server_stalls(tmp_path, name):
    """The command runs as usual, but for pausing the server once the first block has been counted."""
    code = (
        "import os, signal, sys, threading; from fastf1 import _cli, _progress; server = int(sys.argv.pop());"
        "signal.signal(signal.SIGINT, signal.default_int_handler);"
        "ctrl_c = [threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT))];"
        "_progress.Progress.advance = lambda _, steps: steps and ctrl_c and"
        " (ctrl_c.pop().start(), os.kill(server, signal.SIGSTOP)); _cli.main()"
    )
    rows = pd.DataFrame(np.zeros((12_000_000, 2), "i1"), columns=["y_true", "y_pred"])
    with serving(tmp_path) as (server, put):
        put(name, "y_true,y_pred\n" + "1,1\n" * len(rows) if name.endswith("csv") else rows.to_parquet())
        command = [sys.executable, "-c", code, "score", f"s3://bucket/{name}", str(server.pid)]
        result = subprocess.run(command, capture_output=True, text=True, timeout=45)
    assert (result.returncode, result.stdout, result.stderr) == (130, "", "")
