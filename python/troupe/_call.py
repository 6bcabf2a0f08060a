"""Makes one native call in a child process, and handles what it reports on the caller's thread.

python/native/call.cpp is the other side, and describes the messages.
"""

import codecs
import contextlib
import json
import os
import selectors
import signal
import socket
import subprocess
import sys
from collections.abc import Callable, Mapping
from typing import Any

from ._errors import Error, Stop
from ._hosting import Host
from ._makers import Makers
from ._native import PREFIX, result_of, to_json
from ._progress import open_display

Callback = Callable[[dict[str, Any]], object]


class Call:
    def __init__(
        self,
        request: Mapping[str, Any],
        callbacks: Mapping[str, Callback | None] | None = None,
        makers: Makers | None = None,
        in_process: bool = False,
        progress: bool = False,
    ) -> None:
        self._callbacks = {kind: f for kind, f in (callbacks or {}).items() if f is not None}
        self._request = to_json({**request, **dict.fromkeys(self._callbacks, True)}) + "\n"
        self._makers, self._in_process = makers or {}, in_process
        self._display = open_display(progress)
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._unread = b""
        self._is_training = self._is_stopping = self._has_ended = False
        self._outcome: list[Any] | None = None

    def make(self) -> Any:
        """Gives the result. However it ends, the child has ended too."""
        with contextlib.ExitStack() as owned:
            owned.callback(self._display.close)
            self._start(owned)
            try:
                self._socket.sendall(self._request.encode())
                self._handle_events()
            except Stop:
                self._stop()
            except BaseException as error:
                # An environment on this thread can raise before the news of training has come.
                if self._is_training or (self._in_process and isinstance(error, Exception)):
                    self._stop()
                if self._is_training:  # and otherwise there was nothing to save
                    self._tell_of_the_end(error)
                raise
            self._process.wait()
            self._forward_last_output()
        if self._outcome is None:
            raise Error(self._describe_crash())
        kind, content = self._outcome
        if kind != "result" and "<dynamic-code>" in content:  # cloudpickle drops the file's name
            content += "\nWith in_process=True, the traceback shows your own files and lines."
        result = result_of(kind, content)
        if self._is_training and not self._is_stopping and result["stop_reason"] == "signal":
            raise Error(f"a signal has stopped the run, which is saved in {result['folder']}")
        return result

    def _start(self, owned: contextlib.ExitStack) -> None:
        self._selector = owned.enter_context(selectors.DefaultSelector())
        self._host = Host(self._selector, self._makers, self._in_process)
        owned.callback(self._host.close)
        self._socket, far_end = socket.socketpair()
        owned.enter_context(self._socket)
        with far_end:
            self._process = subprocess.Popen(
                [PREFIX / "lib/troupe/troupe-call"],
                stdin=far_end.fileno(),
                stdout=subprocess.PIPE,  # so that what environments print shows in a notebook
                stderr=subprocess.STDOUT,
                env=os.environ
                | {"TROUPE_PYTHON": sys.executable, "TROUPE_HOST": self._host.address},
            )
        owned.enter_context(self._process)
        owned.callback(self._process.kill)
        assert self._process.stdout is not None
        self._output = self._process.stdout.fileno()
        os.set_blocking(self._output, False)
        self._selector.register(self._socket, selectors.EVENT_READ, self._read_events)
        self._selector.register(self._output, selectors.EVENT_READ, self._forward_output)

    def _handle_events(self) -> None:
        while not self._has_ended:
            # A signal that another thread takes does not end the wait, so the wait is short.
            for key, _ in self._selector.select(0.2):
                if self._selector.get_map().get(key.fd) is key:
                    key.data()

    def _stop(self) -> None:
        """Waits for the run to be saved. Another Ctrl-C ends the wait, and kills the child."""
        self._is_stopping = True
        self._socket.shutdown(socket.SHUT_WR)
        self._host.close()
        self._handle_events()

    def _read_events(self) -> None:
        try:
            received = self._socket.recv(1 << 20)
        except ConnectionResetError:
            received = b""
        self._has_ended = not received
        self._unread += received
        start = 0
        try:
            while (end := self._unread.find(b"\n", start)) >= 0:
                line, start = self._unread[start:end], end + 1
                self._handle(*json.loads(line))
        finally:
            self._unread = self._unread[start:]

    def _handle(self, kind: str, content: Any) -> None:
        if kind == "notice":
            self._display.notice(content)
        elif kind == "progress":
            self._is_training = True
            self._display.update(content)
        elif kind not in self._callbacks:
            self._outcome = [kind, content]
        elif not self._is_stopping:
            self._is_training = True
            self._callbacks[kind](content)
            with contextlib.suppress(ConnectionError):
                self._socket.send(b".", socket.MSG_NOSIGNAL)

    def _forward_output(self) -> bool:
        data = os.read(self._output, 1 << 16)
        if data:
            self._display.write(self._decoder.decode(data))
        else:
            self._selector.unregister(self._output)
        return bool(data)

    def _forward_last_output(self) -> None:
        with contextlib.suppress(BlockingIOError):
            while self._output in self._selector.get_map() and self._forward_output():
                pass

    def _tell_of_the_end(self, error: BaseException) -> None:
        kind, content = self._outcome or ["Error", "the run could not be saved"]
        if kind == "result":
            content = (
                f"saved after {type(error).__name__}; go on with "
                f"troupe.load({content['folder']!r}).resume()"
            )
        self._display.notice(content)

    def _describe_crash(self) -> str:
        status = self._process.returncode
        if status >= 0:
            return f"Troupe's process exited with status {status}"
        return (
            f"Troupe's process was killed by signal {-status} ({signal.strsignal(-status)}); if a "
            "plug-in's environment is the cause, env.isolated restarts one that crashes"
        )
