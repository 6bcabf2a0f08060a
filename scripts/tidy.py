"""Runs clang-tidy on everything that a build folder compiles.

A file that passed is remembered by a hash of the settings and of every file that it includes, so
it is checked again only when one of those changes.
"""

import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "troupe-tidy"
TIDY = ["clang-tidy", "--quiet", f"--config-file={ROOT / '.clang-tidy'}"]
# The compile commands are g++'s, and its warnings are checked by the build.
CLANG_FLAGS = ["-Wno-everything"]


def content_key(compiler: str, flags: list[str], source: str, settings: bytes) -> str:
    listing = subprocess.check_output([compiler, *flags, "-M", source], text=True)
    digest = hashlib.sha256(settings + " ".join(flags).replace(str(ROOT), "").encode())
    for name in shlex.split(listing.replace("\\\n", " "))[1:]:
        digest.update(Path(name).read_bytes().replace(bytes(ROOT), b""))
    return digest.hexdigest()


def check(entry: dict[str, str], settings: bytes) -> bool:
    compiler, *arguments = shlex.split(entry["command"])
    flags = arguments[: arguments.index("-o")]
    flags = [flag for flag in flags if not flag.startswith("-W")]
    stamp = CACHE / content_key(compiler, flags, entry["file"], settings)
    if stamp.exists():
        return True
    command = [*TIDY, entry["file"], "--", *flags, *CLANG_FLAGS]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        print(result.stdout, result.stderr, flush=True)
        return False
    stamp.touch()
    return True


def main() -> int:
    entries = json.loads((Path(sys.argv[1]) / "compile_commands.json").read_text())
    # nvcc's commands do not suit clang. The tests' build of the same files as C++ is checked.
    entries = [entry for entry in entries if not entry["file"].endswith(".cu")]
    version = subprocess.check_output(["clang-tidy", "--version"])
    settings = version + (ROOT / ".clang-tidy").read_bytes()
    CACHE.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda entry: check(entry, settings), entries))
    print(f"clang-tidy: {sum(results)} of {len(results)} translation units are clean")
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
