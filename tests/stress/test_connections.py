import re
import shutil
import subprocess
import sys

import PIL.Image

WATCHED = """
import socket, sys
events = []
sys.addaudithook(lambda event, _: event.startswith("socket.") and events.append(event))
from scenarios.cli import main
for line in sys.argv[1:]:
    main(line.split())
print("events:", sorted(set(events) - {"socket.gethostname"}))
socket.socket(socket.AF_INET, socket.SOCK_DGRAM).close()  # To show that it would be seen.
print("then:", events[-1])
"""
LINES = (
    "demo --rig small.toml --controller pid --target uav --scene blank --seconds 0.3 --out demo",
    "track photo.png --out track",
)


def test_commands_open_no_socket(tmp_path):
    (tmp_path / "small.toml").write_text("[camera]\nwidth_px = 160\nheight_px = 120")
    PIL.Image.effect_noise((96, 64), 50).save(tmp_path / "photo.png")
    command, calls = [sys.executable, "-c", WATCHED, *LINES], tmp_path / "calls"
    # Python's hook does not see native libraries, such as ONNX Runtime's telemetry.
    tracer = ["strace", "-f", "--seccomp-bpf", "-e", "trace=socket", "-o", calls]
    traced = shutil.which("strace") and not subprocess.run([*tracer, "true"]).returncode
    done = subprocess.run(
        [*(tracer if traced else ()), *command], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.stdout.splitlines()[-2:] == ["events: []", "then: socket.__new__"], done.stderr
    if traced:
        assert len(re.findall(r"socket\(AF_INET", calls.read_text())) == 1
