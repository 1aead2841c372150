"""Validates each kind of report against docs/schema.json. Usage: schema.py CUWHY BINARIES STANDIN_APP"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

try:
    import jsonschema
except ImportError:
    print("skipped: this needs python3-jsonschema")
    sys.exit(77)

ROOT = Path(__file__).resolve().parents[2]
SCHEMA = json.loads((ROOT / "docs/schema.json").read_text())
CUWHY, BINARIES, APP = sys.argv[1], Path(sys.argv[2]), sys.argv[3]


def check(kind, *arguments, folder=None):
    done = subprocess.run([CUWHY, *arguments, "--json", "-"], capture_output=True, text=True, cwd=folder)
    assert done.returncode != 2, (arguments, done.stderr)
    validator = jsonschema.Draft202012Validator({"$ref": f"#/$defs/{kind}", "$defs": SCHEMA["$defs"]})
    report = json.loads(done.stdout)
    validator.validate(report)
    assert not validator.is_valid({**report, "schema": 2})
    return report


def check_brief(*arguments, whole=None, folder=None):
    done = subprocess.run([CUWHY, *arguments, "--json", "-", "--brief"], capture_output=True, cwd=folder)
    assert done.returncode != 2 and len(done.stdout) < 4000, (arguments, done.stderr)
    brief = json.loads(done.stdout)
    jsonschema.Draft202012Validator({"$ref": "#/$defs/brief", "$defs": SCHEMA["$defs"]}).validate(brief)
    if whole:
        assert all(brief.get(name) == whole.get(name) for name in ("verdict", "work", "ratio", "step"))
        causes = [finding["cause"] for finding in whole["findings"]]
        kept = len(causes) - brief["left_out"].get("findings", 0)
        assert [finding["cause"] for finding in brief["findings"]] == causes[:kept] and kept >= min(len(causes), 2)
    return brief


jsonschema.Draft202012Validator.check_schema(SCHEMA)
for recording in sorted((ROOT / "tests/recordings").rglob("*.cuwhy")):
    report = check("report", "diff", recording)
    if recording.parent.name == "whole":
        check_brief("diff", recording, whole=report)
for name in ("flow-every-thread-adds", "gpt-odd-vocabulary"):
    check("advice", "advise", ROOT / f"tests/recordings/whole/{name}.cuwhy")
    assert "saving" in check_brief("advise", ROOT / f"tests/recordings/whole/{name}.cuwhy")["findings"][0]
check("overview", "show", ROOT / "tests/recordings/launch-never-ran.cuwhy")
check("capsule", "show", ROOT / "tests/recordings/version-1.capsule")
check("report", "diff", BINARIES / "old.fatbin", BINARIES / "new.fatbin", "--sass")
check("binary", "show", BINARIES / "old.fatbin")
for name in ("nsys_summary.txt", "nvprof_trace.txt", "ncu_details.csv"):
    profile = ROOT / "tests/import_text/samples" / name
    check("overview", "show", profile)
    check("advice", "advise", profile)
    check("report", "diff", profile, profile)
check("doctor", "doctor")
check_brief("show", BINARIES / "old.fatbin")

with tempfile.TemporaryDirectory() as folder:
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    subprocess.run([*git, "init", "-q"], check=True)
    for block in (256, 2048):
        Path(folder, "block").write_text(str(block))
        subprocess.run([*git, "add", "block"], check=True)
        subprocess.run([*git, "commit", "-qm", f"Use blocks of {block}"], check=True)
    commands = ["-q", "--build", "true", "--run", f"{APP} launch=scale,us=5000,block=$(cat block) sync"]
    check("bisect", "bisect", "HEAD~", "HEAD", *commands, folder=folder)
    check("check", "check", "--base", "HEAD~", *commands, folder=folder)
    check("sweep", "sweep", "-q", "--max-runs", "1", "--vary", "N=1..3:1", "--run", f"{APP} launch=scale,n={{N}} sync")
    assert check_brief("bisect", "HEAD~", "HEAD", *commands, folder=folder)["verdict"] == "different-work"
    # Texts that are long, and longer still in JSON.
    values = ",".join(letter + "\u00e9\x01" * 400 for letter in "abc")
    brief = check_brief(
        "sweep", "-q", "--max-runs", "1", "--vary", f"N={values}", "--run", f"{APP} launch=scale sync # {{N}}"
    )
    assert len(brief["variants"]) + brief["left_out"].get("variants", 0) == 3
