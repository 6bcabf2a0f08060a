"""A project that fetches the last commit and builds it as a part of itself."""

import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def test_a_program_builds_with_fetch_content_and_trains(tmp_path):
    shutil.copy(ROOT / "docs/examples/own_main/own_main.cpp", tmp_path)
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.25)
        project(mine CXX)
        include(FetchContent)
        FetchContent_Declare(Troupe GIT_REPOSITORY {ROOT.as_uri()} GIT_TAG HEAD)
        FetchContent_MakeAvailable(Troupe)
        add_executable(own_main own_main.cpp)
        target_link_libraries(own_main PRIVATE Troupe::troupe)
    """)
    script = "cmake -B build -DTROUPE_CUDA=OFF >&2 && cmake --build build -j $(nproc) >&2"
    result = subprocess.check_output(f"{script} && build/own_main run", shell=True, cwd=tmp_path)
    assert float(result.split()[1]) > 0.9
