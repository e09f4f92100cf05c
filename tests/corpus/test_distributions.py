"""MOCHA and ARCTIC as their archives unpack, and downloads from a server on this machine."""

import io
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest

from vtorch import open_corpus
from vtorch.corpus import download, write_demo_corpus
from vtorch.errors import DataError, SettingsError
from vtorch.files.ema import read_ema


@pytest.fixture(scope="module")
def ema_bytes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    write_demo_corpus(folder, sentences=1)
    return next(folder.glob("*/*.ema")).read_bytes()


@pytest.fixture
def server(monkeypatch):
    """Serves `.files` at `.url`, promising `.missing` more bytes than it sends."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            site.requests.append(self.path)
            if (content := site.files.get(self.path[1:])) is None:
                self.send_error(404)
                return
            self.send_response(200)
            self.send_header("Content-Length", len(content) + site.missing)
            self.end_headers()
            self.wfile.write(content)

        def log_message(self, *_):
            pass

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as site:
        site.files, site.requests, site.missing = {}, [], 0
        site.url = f"http://127.0.0.1:{site.server_port}"
        threading.Thread(target=site.serve_forever, args=(0.01,)).start()
        yield site
        site.shutdown()


def archive(files, compression="bz2"):
    """A tar archive of {name: bytes, or the text of a link's target}."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode=f"w:{compression}") as tar:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            if isinstance(content, str):
                member.type, member.linkname = tarfile.SYMTYPE, content
                tar.addfile(member)
            else:
                member.size = len(content)
                tar.addfile(member, io.BytesIO(content))
    return packed.getvalue()


@pytest.mark.parametrize("place", ["", "{}/", "{}_v1.1/"])
def test_mocha_as_unpacked(touch, ema_bytes, place):
    stems = [f"{place.format(s)}{s}_{n:03}" for s in ("msak0", "fsew0") for n in range(1, 461)]
    files = [stem + suffix for stem in stems for suffix in (".wav", ".ema")]
    root = touch("mocha", [*files, f"{stems[0]}.lar", "unchecked/msak0_001.wav", "maps0_001.wav"])
    for first in (stems[0], stems[460]):
        (root / f"{first}.ema").write_bytes(ema_bytes)
    corpus = open_corpus("mocha", root=root)
    assert {f"{n:03}" for n in range(1, 461)} - {p.name for p in corpus.pairs} == {"118", "268"}
    assert all(word in " ".join(corpus.notes) for word in ("msak0_118", "msak0_268", "unpublished"))
    assert corpus.source.layout.name == corpus.target.layout.name == "mocha"
    assert [len(part.pairs) for part in corpus.split()] == [50, 46]
    for train in (None, 414):
        assert len(open_corpus("mocha", root=root, train=train).split()[0].pairs) == 412


def test_maps0_has_no_velum_coil(touch, ema_bytes):
    root = touch("mocha", ["maps0_001.wav", "fsew0_001.wav"])
    (root / "maps0_001.ema").write_bytes(ema_bytes.replace(b" v_", b" *_"))
    (root / "fsew0_001.ema").write_bytes(ema_bytes)
    corpus = open_corpus("mocha", root=root, source="maps0")
    assert (*corpus.source.layout.sensors, "v") == corpus.target.layout.sensors


@pytest.mark.parametrize("copy", ["mocha", "mocha_rebuilt"])
def test_a_real_mocha_utterance(real_data, copy):
    corpus = open_corpus("mocha", root=real_data / "samples" / copy, source="fsew0")
    assert read_ema(corpus.pairs[0].source.ema, corpus.source.layout).positions.shape == (966, 7, 2)


@pytest.mark.parametrize("kind", ["mocha", "arctic"])
def test_nothing_is_downloaded_unasked(server, tmp_path, kind):
    with pytest.raises(DataError, match=r"corpus\.download=true"):
        open_corpus(kind, root=tmp_path / "absent", url=server.url)
    with pytest.raises(SettingsError, match=r"corpus\.root"):
        open_corpus(kind, root=tmp_path, url=server.url, source="../x", download=True)
    assert not server.requests


def test_mocha_downloads_once_with_its_licence(server, tmp_path, ema_bytes, caplog):
    server.files["LICENCE.txt"] = b"terms"
    for name in ("msak0", "fsew0"):
        files = {f"{name}_00{n}.{suffix}": ema_bytes for n in (1, 2) for suffix in ("wav", "ema")}
        server.files[f"{name}_v1.1.tar.gz"] = archive(files, "gz")
    for _ in range(2):
        corpus = open_corpus("mocha", root=tmp_path / "new", url=server.url, download=True)
    assert len(corpus.pairs) == 2 and len(server.requests) == 3
    assert (tmp_path / "new/LICENCE.txt").read_bytes() == b"terms"
    assert "commercial use needs" in caplog.text and "new/LICENCE.txt" in caplog.text


def test_arctic_downloads(server, tmp_path, caplog):
    for top in ("cmu_us_bdl_arctic", "cmu_us_slt_arctic"):
        files = {f"{top}/wav/arctic_a000{n}.wav": b"sound" for n in (1, 2, 3)}
        files |= {f"{top}/COPYING": b"terms", f"{top}/link": "COPYING"}
        server.files[f"{top}.tar.bz2"] = archive(files)
    corpus = open_corpus("arctic", root=tmp_path, url=server.url + "/", download=True)
    assert [pair.name for pair in corpus.pairs] == ["arctic_a0001", "arctic_a0002", "arctic_a0003"]
    assert corpus.pairs[0].target.audio.read_bytes() == b"sound"
    assert {path.name for path in (tmp_path / "cmu_us_bdl_arctic").iterdir()} == {"COPYING", "wav"}
    assert "cmu_us_bdl_arctic/COPYING" in caplog.text


NOISE = np.random.default_rng(0).bytes(20_000)
GZIPPED = archive({"a.wav": NOISE}, "gz")


@pytest.mark.parametrize(
    ("content", "missing", "message"),
    [
        (None, 0, "404"),
        (b"<html>Moved</html>", 0, "can't be unpacked"),
        (GZIPPED, 5, "broke off"),
        (GZIPPED[:9000], 0, "can't be unpacked"),
        (GZIPPED[:9000] + b"flip" + GZIPPED[9004:], 0, "can't be unpacked"),
        (GZIPPED, 10**6, "larger than"),
        (archive({"a.wav": bytes(200_000)}), 0, "unpacks to more than"),
        (archive({"a.wav": b"", "../outside.wav": b""}), 0, "outside the destination"),
    ],
    ids=["absent", "page", "dropped", "cut", "damaged", "large", "expanding", "escaping"],
)
def test_a_bad_download_leaves_nothing(server, tmp_path, monkeypatch, content, missing, message):
    monkeypatch.setattr(download, "MAX_BYTES", 100_000)
    server.files["cmu_us_bdl_arctic.tar.bz2"], server.missing = content, missing
    with pytest.raises(DataError, match=message):
        open_corpus("arctic", root=tmp_path, url=server.url, download=True)
    assert not [path for path in tmp_path.iterdir() if path.suffix != ".lock"]
