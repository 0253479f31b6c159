"""Against a server on this machine: no test reaches a publisher."""

import hashlib
import shutil
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from edge_aac.distill.sources.downloads import DOWNLOADS
from edge_aac.errors import EdgeAacError
from edge_aac.firmware_bench.datasets import open_data
from edge_aac.storage import user_cache
from tests.distill.sources.made import clotho, esc50, read

py7zr = pytest.importorskip("py7zr")


class Publisher(BaseHTTPRequestHandler):
    def do_GET(self):
        server, name = self.server, self.path.lstrip("/")
        start = int(self.headers.get("Range", "bytes=0-")[6:-1]) if server.resumes else 0
        server.requests.append((name, start))
        body = (server.folder / name).read_bytes()[start:]
        self.send_response(206 if start else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[: server.cuts.pop()] if server.cuts else body)

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    folder = tmp_path / "published"
    for number, subset in enumerate(["development", "validation", "evaluation"]):
        clips = {f"{number}{n}.wav": (f"{number}{n}00", "licenses/by/3.0") for n in range(2)}
        clotho(folder, folder, subset, clips)
        with py7zr.SevenZipFile(folder / f"clotho_audio_{subset}.7z", "w") as archive:
            archive.writeall(folder / subset, subset)
    esc50(folder / "zipped/ESC-50-commit")
    shutil.make_archive(folder / DOWNLOADS["esc50"].files[0].name[:-4], "zip", folder / "zipped")
    server = HTTPServer(("127.0.0.1", 0), Publisher)
    vars(server).update(folder=folder, requests=[], cuts=[], resumes=True)
    for name, plan in list(DOWNLOADS.items()):
        files = [
            replace(file, md5=hashlib.md5((folder / file.name).read_bytes()).hexdigest())
            for file in plan.files
        ]
        address = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setitem(DOWNLOADS, name, replace(plan, address=address, files=files))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.chdir(tmp_path)
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def test_bench_fetches_the_test_split_and_build_the_rest_once(tmp_path, server, capsys):
    assert len(open_data(["clotho"])[0].clips) == 2
    assert ["evaluation" in name for name, _ in server.requests] == [True] * 3
    assert "non-commercial" in capsys.readouterr().err
    for _ in range(2):
        corpus = read(tmp_path, "clotho=2", "esc50")
        assert (len(corpus.clips), len(corpus.recordings), len(server.requests)) == (6, 20, 10)


@pytest.mark.parametrize(("resumes", "starts"), [(True, [0, 100, 200, 300]), (False, [0] * 4)])
def test_a_broken_download_goes_on_in_the_next_run(tmp_path, server, resumes, starts):
    server.cuts, server.resumes = [100] * 3, resumes
    with pytest.raises(EdgeAacError, match=r"closed .* early; run the command again"):
        read(tmp_path, "esc50")
    assert len(read(tmp_path, "esc50").recordings) == 20
    assert [start for _, start in server.requests] == starts


def test_a_wrong_checksum_is_refused_and_nothing_is_kept(tmp_path, server):
    archive = server.folder / DOWNLOADS["esc50"].files[0].name
    good = archive.read_bytes()
    archive.write_bytes(good[::-1])
    with pytest.raises(EdgeAacError, match="its MD5 is"):
        read(tmp_path, "esc50")
    archive.write_bytes(good)
    assert len(read(tmp_path, "esc50").recordings) == 20


def test_a_slip_or_a_local_folder_of_that_name_downloads_nothing(tmp_path, server):
    with pytest.raises(EdgeAacError, match="mispelt: no such folder"):
        read(tmp_path, "clotho", "mispelt")
    esc50(tmp_path / "esc50")
    assert len(read(tmp_path, "esc50").recordings) == 20 and not server.requests


def test_what_was_deleted_is_fetched_again(tmp_path, server):
    read(tmp_path, "clotho")
    shutil.rmtree(user_cache() / "data/clotho/validation")
    server.requests.clear()
    assert len(read(tmp_path, "clotho").clips) == 6
    assert server.requests == [("clotho_audio_validation.7z", 0)]
