"""Runs inside the emulated machine: uses the station as an operator would, then shuts it down."""

import json
import subprocess
import time
import urllib.request
from pathlib import Path

opener = urllib.request.build_opener(urllib.request.HTTPCookieProcessor())


def ask(path, body=None):
    data = json.dumps(body).encode() if isinstance(body, dict) else body
    headers = {"X-Smearkit": "1", "Content-Type": "application/json"}
    request = urllib.request.Request(f"http://127.0.0.1:8080{path}", data, headers)
    with opener.open(request, timeout=600) as response:
        return json.load(response)


def output_of(command):
    return subprocess.run(command, shell=True, capture_output=True, text=True).stdout.strip()


pin = json.loads(Path("/boot/firmware/smearkit/credentials.json").read_text())["pin"]
for _ in range(150):
    try:
        ask("/api/unlock", {"pin": pin})
        break
    except OSError:
        time.sleep(2)
if not ask("/api/slides")["slides"]:
    slide = ask("/api/slides", {"sample_id": "emulated"})["id"]
    ask(f"/api/slides/{slide}/upload", Path("/opt/field.jpg").read_bytes())
seen = {
    "status": ask("/api/status"),
    "slides": [(s["uid"], s["result"]["cells"]) for s in ask("/api/slides")["slides"]],
    "records": output_of("stat -c '%U %a' /var/lib/smearkit/records.sqlite"),
    "hostname": output_of("cat /etc/hostname"),
    "imager_ran": Path("/etc/imager-ran").exists(),
    "wifi": output_of("iw dev"),
    "addresses": output_of("nmcli -g IP4.ADDRESS connection show smearkit-hotspot"),
}
Path("/boot/firmware/probe.json").write_text(json.dumps(seen))
ask("/api/shutdown", {})
