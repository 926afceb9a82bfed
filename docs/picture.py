#!/usr/bin/env python3
"""Makes the README's pictures from the demo. Needs tmux and a release build.

    cargo build --release && docs/picture.py
"""

import html
import os
import re
import subprocess
import tempfile
import time
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
COLUMNS = 124
CELL_WIDTH, CELL_HEIGHT, MARGIN = 9, 19, 12
PALETTE = tomllib.loads((ROOT / "themes/dark.toml").read_text())["palette"]


@dataclass(frozen=True)
class Pen:
    ink: str = PALETTE["ink"]
    paper: str = PALETTE["paper"]
    bold: bool = False
    is_reversed: bool = False


def capture(key: str, wanted: str, rows: int) -> str:
    """The demo, with its colour codes, once pressing the key has brought up the wanted text."""
    with tempfile.TemporaryDirectory() as home:
        config = Path(home, "config.toml")
        config.write_text('theme = "dark"')
        environment = {"HOME": home, "PATH": os.environ["PATH"], "LANG": "C.UTF-8"}

        def tmux(*arguments: str) -> str:
            command = ["tmux", "-u", "-f", os.devnull, "-S", f"{home}/tmux", *arguments]
            return subprocess.check_output(command, env=environment, text=True)

        program = [str(ROOT / "target/release/ostler"), "--config", str(config), "demo"]
        tmux("new-session", "-d", "-x", str(COLUMNS), "-y", str(rows), *program)
        try:
            for _ in range(200):
                if wanted in (screen := tmux("capture-pane", "-p", "-e", "-N")):
                    return screen
                if "Needs you" in screen:
                    tmux("send-keys", key)
                time.sleep(0.5)
            raise SystemExit(f"the demo never showed {wanted}")
        finally:
            tmux("kill-server")


def restyle(pen: Pen, parameters: str) -> Pen:
    codes = iter(int(code or 0) for code in parameters.split(";"))
    for code in codes:
        if code in (38, 48):
            _, red, green, blue = (next(codes) for _ in range(4))
            colour = f"#{red:02x}{green:02x}{blue:02x}"
            pen = replace(pen, ink=colour) if code == 38 else replace(pen, paper=colour)
        elif code in (0, 1):
            pen = replace(pen, bold=True) if code else Pen()
        elif code == 7:
            pen = replace(pen, is_reversed=True)
    return pen


def shapes(screen: str) -> Iterator[str]:
    pen = Pen()
    for row, line in enumerate(screen.splitlines()):
        x, y = MARGIN, MARGIN + row * CELL_HEIGHT
        for parameters, text in re.findall(r"\x1b\[([\d;]*)m|([^\x1b]+)", line):
            if not text:
                pen = restyle(pen, parameters)
                continue
            width = len(text) * CELL_WIDTH
            ink, paper = (pen.paper, pen.ink) if pen.is_reversed else (pen.ink, pen.paper)
            if paper != Pen.paper:
                yield f'<rect x="{x}" y="{y}" width="{width}" height="{CELL_HEIGHT}" fill="{paper}"/>'
            if text.strip():
                weight = ' font-weight="bold"' if pen.bold else ""
                place = f'x="{x}" y="{y + 14}" textLength="{width}"'
                yield f'<text {place} fill="{ink}"{weight}>{html.escape(text)}</text>'
            x += width


def draw(name: str, screen: str) -> None:
    width, height = COLUMNS * CELL_WIDTH + 2 * MARGIN, len(screen.splitlines()) * CELL_HEIGHT + 2 * MARGIN
    font = 'font-family="DejaVu Sans Mono, Menlo, Consolas, monospace" font-size="15"'
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" {font} xml:space="preserve">',
        f'<rect width="{width}" height="{height}" rx="8" fill="{Pen.paper}"/>',
        *shapes(screen),
        "</svg>\n",
    ]
    (ROOT / f"docs/{name}.svg").write_text("\n".join(lines), encoding="utf-8")


if __name__ == "__main__":
    draw("dashboard", capture("g", "41%", 40))
    draw("instructions", capture("i", "30 days", 24))
