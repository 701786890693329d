"""No frame comes from a server whose certificate was not checked, and trusted servers play."""

from types import SimpleNamespace

import pytest

from lssl_edge.base.errors import InputError
from lssl_edge.sources.addresses import parse_address
from lssl_edge.sources.connection import Access, Connector
from lssl_edge.sources.frame import RefusedError, UntrustedError
from tests.clips import kinds, needs_ffmpeg, number_of, read, write_numbered
from tests.rtsp import Camera, ffmpeg, h264
from tests.web import Site, issue, tls_front

pytestmark = needs_ffmpeg

EVERY_FRAME = list(range(1, 41))
HERE = "IP:127.0.0.1"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Four seconds as a file, and as HLS of each kind under `KIND/list.m3u8`."""
    folder = tmp_path_factory.mktemp("site")
    ffmpeg("-i", write_numbered(folder / "a.avi", 40), *h264(10), folder / "a.mp4")
    (folder / "key").write_bytes(b"0123456789abcdef")
    (folder / "keys").write_text(f"../key\n{folder / 'key'}\n")
    for kind, options in {
        "ts": [],
        "fmp4": ["-hls_segment_type", "fmp4"],
        "ranges": ["-hls_flags", "single_file"],
        "aes": ["-hls_key_info_file", folder / "keys"],
    }.items():
        (folder / kind).mkdir()
        hls = ["-hls_time", 1, "-hls_list_size", 0, *options, folder / kind / "list.m3u8"]
        ffmpeg("-i", folder / "a.mp4", "-c", "copy", *hls)
    (folder / "master.m3u8").write_text("#EXTM3U\n#EXT-X-STREAM-INF:BANDWIDTH=1\naes/list.m3u8\n")
    return folder


@pytest.fixture(scope="module")
def pem(tmp_path_factory):
    """`public` stands for one of the system's authorities, and `private` for the user's own."""
    folder = tmp_path_factory.mktemp("certificates")
    pem = SimpleNamespace(stranger=issue(folder / "stranger.pem", HERE))
    pem.own, pem.public, pem.private = (issue(folder / f"{n}.pem") for n in ("own", "pub", "priv"))
    pem.by_public = issue(folder / "by_public.pem", HERE, pem.public)
    pem.by_private = issue(folder / "by_private.pem", HERE, pem.private)
    pem.misnamed = issue(folder / "misnamed.pem", authority=pem.private)
    return pem


@pytest.fixture(autouse=True)
def _system_authorities(pem, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(pem.public))
    monkeypatch.delenv("http_proxy", raising=False)


def numbers(url, **options):
    return [number_of(view.frame.image_bgr) for view in read(url, seconds=9, **options)[0]]


def opened(url, trusted=None):
    return Connector(parse_address(url), Access(trusted and str(trusted))).open()


@pytest.mark.parametrize(
    "name", ["a.mp4", "master.m3u8", *(f"{kind}/list.m3u8" for kind in ("ts", "fmp4", "ranges"))]
)
def test_a_trusted_server_gives_every_frame(folder, pem, name, recwarn):
    with Site(folder, pem.own) as site:
        assert numbers(site.url(name), trust_cert=pem.own) == EVERY_FRAME
    assert [str(warning.message) for warning in recwarn] == []


def test_a_live_playlist_is_loaded_again(folder, pem):
    whole = (folder / "ts/list.m3u8").read_text().replace("#EXT-X-ENDLIST\n", "")
    with Site(folder, pem.by_public) as site:
        site.pages["ts/list.m3u8"] = whole[: whole.rindex("#EXTINF")]
        with opened(site.url("ts/list.m3u8")) as video:
            site.pages["ts/list.m3u8"] = whole + "#EXT-X-ENDLIST\n"
            assert len(list(video.pictures())) == len(EVERY_FRAME)


def moved(site, name, elsewhere, how):
    """Have `site` send its reader to `elsewhere` for one part of the encrypted stream."""
    if how == "redirect":
        site.redirects[name] = elsewhere.url(name)
        return
    for playlist in ("master.m3u8", "aes/list.m3u8"):
        link = {"key": "../key", "aes/list0.ts": "list0.ts"}.get(name, name)
        text = (site.folder / playlist).read_text()
        site.pages[playlist] = text.replace(link, elsewhere.url(name))


PARTS = [
    ("master.m3u8", "redirect"),
    *((n, how) for n in ("aes/list.m3u8", "key", "aes/list0.ts") for how in ("link", "redirect")),
]


@pytest.mark.parametrize(("name", "how"), PARTS)
@pytest.mark.parametrize(
    ("first", "second", "cause"),
    [
        ("by_public", "stranger", "not trusted"),
        ("by_public", "misnamed", "another name"),
        ("by_public", None, "no certificate to check"),
        (None, "stranger", "not trusted"),
    ],
)
def test_no_part_comes_from_an_unchecked_server(folder, pem, name, how, first, second, cause):
    with Site(folder, vars(pem).get(first)) as site, Site(folder, vars(pem).get(second)) as other:
        moved(site, name, other, how)
        with pytest.raises(UntrustedError, match=cause):
            opened(site.url("master.m3u8"), pem.private)
    assert other.requests == []


@pytest.mark.parametrize(("name", "how"), PARTS)
def test_another_trusted_server_may_give_a_part_but_gets_no_password(folder, pem, name, how):
    with (
        Site(folder, pem.by_public, ("ann", "s@d", "Basic")) as site,
        Site(folder, pem.by_private) as other,
    ):
        moved(site, name, other, how)
        assert numbers(site.url("master.m3u8", "ann:s%40d"), trust_cert=pem.private) == EVERY_FRAME
    assert {headers["Authorization"] for _, headers in other.requests} == {None}


def test_a_stream_ends_where_its_segments_stop_being_trusted(folder, pem, capfd):
    with Site(folder, pem.by_public) as site, Site(folder, pem.stranger) as other:
        site.redirects["ts/list2.ts"] = other.url("ts/list2.ts")
        views, news = read(site.url("ts/list.m3u8"))
        assert [number_of(view.frame.image_bgr) for view in views] == EVERY_FRAME[:20]
        assert "truncated" in kinds(news)
        assert numbers(site.url("ts/list.m3u8"), trust_cert="any") == EVERY_FRAME
    assert capfd.readouterr().err == ""


def test_a_playlist_cannot_name_a_local_file(folder, pem):
    with Site(folder, pem.by_public) as site:
        text = (folder / "ts/list.m3u8").read_text()
        site.pages["list.m3u8"] = text.replace("\nlist", f"\nfile://{folder}/ts/list")
        with pytest.raises(UntrustedError, match="file: address"):
            opened(site.url("list.m3u8"))


def test_a_digest_password_opens_every_part_and_a_wrong_one_is_tried_once(folder, pem):
    with Site(folder, pem.by_public, ("ann", "s@dé", "Digest")) as site:
        with pytest.raises(RefusedError):
            opened(site.url("master.m3u8", "ann:mistaken"))
        assert [bool(headers["Authorization"]) for _, headers in site.requests] == [False, True]
        assert numbers(site.url("master.m3u8", "ann:s%40dé")) == EVERY_FRAME


@pytest.fixture(scope="module")
def camera(folder):
    with Camera(folder / "a.mp4") as camera:
        yield camera


@pytest.mark.parametrize(
    ("shown", "trusted"),
    [("by_public", None), ("by_public", "own"), ("by_private", "private"), ("own", "own")],
)
def test_rtsps_trusts_the_file_beside_the_systems_authorities(camera, pem, shown, trusted, recwarn):
    with (
        tls_front(camera.port, vars(pem)[shown]) as (port, _),
        opened(f"rtsps://127.0.0.1:{port}/live", vars(pem).get(trusted)) as video,
    ):
        assert number_of(video.to_bgr(next(video.pictures()))) in EVERY_FRAME
    assert [str(warning.message) for warning in recwarn if "option" in str(warning.message)] == []


@pytest.mark.parametrize("scheme", ["rtsps", "rtmps"])
@pytest.mark.parametrize(
    ("shown", "trusted", "cause"),
    [
        ("stranger", None, "self-signed"),
        ("stranger", "own", "not trusted"),
        ("misnamed", "private", "another name"),
    ],
)
def test_rtsps_and_rtmps_refuse_other_certificates(camera, pem, scheme, shown, trusted, cause):
    with (
        tls_front(camera.port, vars(pem)[shown]) as (port, passed),
        pytest.raises(UntrustedError, match=cause),
    ):
        opened(f"{scheme}://127.0.0.1:{port}/live", vars(pem).get(trusted))
    assert passed == []


def test_a_file_without_a_certificate_is_refused(folder):
    with pytest.raises(InputError, match="holds no certificate"):
        read("https://127.0.0.1:1/a.mp4", trust_cert=folder / "keys")
