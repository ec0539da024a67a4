import json
import zipfile

from tests.formats.examples import V1
from tests.support.cards import make_card
from tests.support.commands import succeeds


def test_flashing_again_keeps_the_secrets_on_the_printed_sheet(tmp_path, cached_wheels):
    boot = make_card(tmp_path / "boot")
    with zipfile.ZipFile(V1 / "card.zip") as card:
        card.extractall(boot)
        then = {name: card.read(name) for name in ("smearkit/credentials.json", "cmdline.txt")}
    succeeds("flash", boot)
    secrets = json.loads(then["smearkit/credentials.json"])
    assert json.loads((boot / "smearkit/credentials.json").read_bytes()) == secrets
    assert secrets["passphrase"] in (boot / "smearkit/sheet.html").read_text()
    assert (boot / "cmdline.txt").read_bytes() == then["cmdline.txt"]
