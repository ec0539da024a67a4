"""The Pi's installer, in a folder that stands for its root. tests/emulation runs it for real."""

import os
import sys

import pytest

from device_runtime.model.bundle import DEFAULT_BUNDLE, load_bundle
from export.flashing import writing
from export.flashing.card.install import Installer
from tests.support.bundles import repack
from tests.support.cards import make_card
from tests.support.commands import succeeds


class InFolder(Installer):
    def system(self, *command):
        pass

    def self_test(self, release):
        load_bundle(release / "bundle.zip")


@pytest.fixture
def pi(tmp_path, cached_wheels, monkeypatch):
    monkeypatch.setitem(writing.PYTHON_OF, "bookworm", "{}.{}".format(*sys.version_info))
    monkeypatch.setattr(os, "sync", lambda: None)
    succeeds("flash", make_card(tmp_path / "boot/firmware"), "--wifi-country", "KE")
    (tmp_path / "etc").mkdir()
    (tmp_path / "etc/passwd").write_text("root:x:0:0\n")
    (tmp_path / "etc/group").write_text("video:x:44:\n")
    return InFolder(tmp_path)


def test_it_installs_an_unprivileged_service_with_private_secrets(pi):
    pi.run()
    assert (pi.current / "site/toolkit/cli.py").exists()
    unit = (pi.root / "etc/systemd/system/smearkit.service").read_text()
    assert "User=smearkit\nSupplementaryGroups=video\n" in unit
    for name in (
        "etc/smearkit/pin",
        "etc/NetworkManager/system-connections/smearkit-hotspot.nmconnection",
    ):
        assert (pi.root / name).stat().st_mode & 0o077 == 0
    log = (pi.payload / "install.log").read_text()
    pi.run()
    assert (pi.payload / "install.log").read_text() == log


def test_a_damaged_update_leaves_the_old_release_and_a_notice_until_it_is_mended(pi):
    pi.run()
    (pi.payload / "bundle.zip").write_bytes(b"damaged")
    pi.run()
    assert (pi.current / "bundle.zip").read_bytes() == DEFAULT_BUNDLE.read_bytes()
    assert "earlier version is still in use" in (pi.home / "notice.txt").read_text()
    repack(pi.payload / "bundle.zip", threshold=0.6)
    pi.run()
    assert load_bundle(pi.current / "bundle.zip").threshold == 0.6
    assert (pi.home / "notice.txt").read_text() == ""
    assert len(list(pi.home.glob("release-*"))) == 1


def test_a_damaged_wheel_is_logged_and_its_half_unpacked_release_is_never_used(pi):
    wheel = next(pi.payload.glob("wheels/stand_in*"))
    sound = wheel.read_bytes()
    wheel.write_bytes(sound[:-1])
    pi.run()
    assert f"{wheel.name} on the card is damaged" in (pi.payload / "install.log").read_text()
    assert not pi.current.exists()
    wheel.write_bytes(sound)
    pi.run()
    assert (pi.current / "site/stand_in.py").exists()
