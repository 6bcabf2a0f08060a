"""The XNOR convolution against the float one, at 128 channels."""

import json
import re
import sys
from pathlib import Path

from comparing import table
from measuring import BIN, run, write_section


def main() -> None:
    flags = "filter=14, 14, 128.*/(baseline|avx)", "repetitions=5", "min_time=0.2", "format=json"
    flags_given = [f"--benchmark_{x}" for x in (*flags, "enable_random_interleaving=true")]
    times: dict[tuple[str, int], dict[str, float]] = {}
    for each in json.loads(run(BIN / "op_benchmarks", *flags_given).output)["benchmarks"]:
        if found := re.match(r"(\w+) f32\[(\d+),.* /(\w+)_median", each["name"]):
            times.setdefault((found[3], int(found[2])), {})[found[1]] = each["real_time"] / 1e3
    rows = []
    for (kernels, images), took in sorted(times.items()):
        real, binary = took["conv2d"], took["BinaryConv2D"]
        rows.append(
            [kernels, str(images), f"{real:,.0f}", f"{binary:,.0f}", f"{real / binary:.1f}x"]
        )
    text = table(["kernels", "images", "float, µs", "XNOR, µs", "ratio"], rows)
    if sys.argv[1:]:
        write_section(Path(sys.argv[1]), "speed", text)


if __name__ == "__main__":
    main()
