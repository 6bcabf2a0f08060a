"""Shows how far training has come, and the notices and output that arrive meanwhile."""

import html
import shutil
import sys
import time
from typing import Any

Progress = dict[str, Any]


def describe(progress: Progress, first: Progress) -> str:
    """`first` is where this call began, which for a resumed run is not its start."""
    parts = [f"{progress['steps']:,} steps"]
    if progress["mean_return"] is not None:
        parts.append(f"return {progress['mean_return']:.5g}")
    seconds = progress["seconds"] - first["seconds"]
    if seconds > 0:
        parts.append(f"{(progress['steps'] - first['steps']) / seconds:,.0f} steps/s")
    done = progress["share_done"]
    if done is not None and first["share_done"] < done < 1:
        left = round(seconds * (1 - done) / (done - first["share_done"]))
        parts.append(f"{left // 3600}:{left // 60 % 60:02}:{left % 60:02} left")
    return " | ".join(parts)


class Display:
    """Shows only text, as suits a log."""

    PERIOD = 0.1

    def __init__(self) -> None:
        self._first: Progress | None = None
        self._last: Progress = {}
        self._due = 0.0

    def write(self, text: str) -> None:
        print(text, end="", file=sys.stderr, flush=True)

    def notice(self, text: str) -> None:
        # The text may come from a run folder, so its control characters are shown and not obeyed.
        shown = (c if c.isprintable() or c in "\n\t" else repr(c)[1:-1] for c in text)
        self.write(f"troupe: {''.join(shown)}\n")

    def update(self, progress: Progress) -> None:
        self._first, self._last = self._first or progress, progress
        if time.monotonic() >= self._due:
            self._due = time.monotonic() + self.PERIOD
            self._draw(progress["share_done"], describe(progress, self._first))

    def close(self) -> None:
        if self._first:
            self._draw(self._last["share_done"], describe(self._last, self._first))

    def _draw(self, share: float | None, text: str) -> None:
        pass


class TerminalDisplay(Display):
    CLEAR, WIDTH = "\r\x1b[K", 20
    _drawn = False

    def write(self, text: str) -> None:
        super().write((self.CLEAR if self._drawn else "") + text)
        self._drawn = False

    def close(self) -> None:
        super().close()
        if self._drawn:
            super().write("\n")

    def _draw(self, share: float | None, text: str) -> None:
        if share is not None:
            text = f"{share:4.0%} [{'#' * int(share * self.WIDTH):{self.WIDTH}}] {text}"
        self.write(text[: shutil.get_terminal_size().columns - 1])
        self._drawn = True


class NotebookDisplay(Display):
    PERIOD = 0.25
    _handle: Any = None

    def _draw(self, share: float | None, text: str) -> None:
        from IPython.display import display

        value = "" if share is None else f' value="{share:.4f}"'
        forms = {
            "text/html": f"<progress{value}></progress> {html.escape(text)}",
            "text/plain": text,
        }
        if self._handle is None:
            self._handle = display(forms, raw=True, display_id=True)
        else:
            self._handle.update(forms, raw=True)


def open_display(with_bar: bool) -> Display:
    ipython = sys.modules.get("IPython")
    if with_bar and ipython and hasattr(ipython.get_ipython(), "kernel"):
        return NotebookDisplay()
    return TerminalDisplay() if with_bar and sys.stderr and sys.stderr.isatty() else Display()
