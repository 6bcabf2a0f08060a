"""Faults that neither the compiler nor the linker reports."""

import re
from collections import defaultdict

from conftest import ROOT


def test_no_two_types_of_one_namespace_share_a_name():
    """The linker would merge their destructors, and keep either."""
    homes = defaultdict(list)
    for folder in ("kernels", "framework", "agents", "envs"):
        for path in (ROOT / folder).rglob("*.[hc]*"):
            scopes = []
            for line in path.read_text().splitlines():
                if opened := re.match(r"(?:inline )?namespace ?([\w:]*) \{$", line):
                    scopes.append(opened[1])
                elif line.startswith("}  // namespace"):
                    scopes.pop()
                made = re.match(r"(?:class|struct|enum(?: class)?) (\w+)(?: final)? [:{]", line)
                if made and all(scopes):
                    homes["::".join([*scopes, made[1]])].append(path.name)
    assert homes["troupe::Network"] == ["network.h"]
    assert {name: files for name, files in homes.items() if len(files) > 1} == {}
