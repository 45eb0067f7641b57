import socket
import subprocess
import sys

from explorer.cli import main
from explorer.cli.shared import format_summary
from tests.support.commands import run_command


def test_format_summary_truncates_long_lists_and_mappings():
    names = [f"x{n}" for n in range(100)]
    lines = format_summary(
        {"features": names, "importance": dict.fromkeys(names, 0.01)}
    ).splitlines()
    assert len(lines) == 15 and "88 more" in lines[0] and "88 more" in lines[-1]


def test_serve_reports_a_port_in_use():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        command = f"-m explorer serve --no-show --port {listener.getsockname()[1]}".split()
        result = subprocess.run([sys.executable, *command], capture_output=True, timeout=120)
    assert result.returncode == 1
    assert b"another with --port" in result.stderr and b"Traceback" not in result.stderr


def test_help_has_an_example_and_imports_no_numerical_library():
    for command in main.commands:
        assert f"explorer {command}" in run_command(f"{command} --help").stdout.split("Example")[1]
    command = [sys.executable, "-X", "importtime", "-m", "explorer", "fit", "--help"]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr.split()
    assert "click" in imported
    assert not {"numpy", "pandas", "bokeh", "panel", "param"} & set(imported)
