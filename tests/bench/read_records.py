"""Reading small examples: Troupe's pipeline and tf.data in turn, on the same eight files.

Both shuffle the files, read several at once, mix 10,000 examples, and parse batches of 256 into
arrays. Troupe is timed as a whole process. tf.data is timed only while it iterates, inside its own
runtime, in the fastest of three arrangements.
"""

import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import tensorflow as tf

BIN = Path(__file__).resolve().parents[2] / "build/bin"
EXPERIMENTS = BIN.parents[1] / "experiments"
PAIRS = 5
BATCH = 256
FEATURES = {
    "observation": tf.io.FixedLenFeature([4], tf.float32),
    "action": tf.io.FixedLenFeature([1], tf.int64),
    "is_last": tf.io.FixedLenFeature([], tf.int64),
}


def record(folder: str, suffix: str) -> str:
    for seed in range(8):
        out = f"{folder}/{seed}{suffix}"
        command = [f"{BIN}/troupe", "record", f"{folder}/run", "--seed", str(seed), "--out", out]
        subprocess.run(command, capture_output=True, check=True)
    return f"{folder}/*{suffix}"


def peer_speed(pattern: str, arrangement: str) -> float:
    compression = "GZIP" if pattern.endswith(".gz") else ""
    files = tf.data.Dataset.list_files(pattern, shuffle=True)
    if arrangement == "threads":
        records = tf.data.TFRecordDataset(files, compression, num_parallel_reads=2)
    elif arrangement == "turns":
        records = files.interleave(lambda f: tf.data.TFRecordDataset(f, compression), 2, 256)
    else:
        records = tf.data.TFRecordDataset(files, compression)
    batches = records.shuffle(10_000).batch(BATCH)
    batches = batches.map(lambda b: tf.io.parse_example(b, FEATURES), tf.data.AUTOTUNE).prefetch(2)
    start = time.perf_counter()
    count = int(batches.reduce(0, lambda total, batch: total + tf.size(batch["is_last"])))
    return count / (time.perf_counter() - start)


def troupe_speed(pattern: str, *settings: str) -> float:
    command = [f"{BIN}/pipeline_benchmark", f"data.files={pattern}", "stop.epochs=1", *settings]
    start = time.perf_counter()
    count = int(subprocess.check_output([*command, f"agent.batch_size={BATCH}"]))
    return count / (time.perf_counter() - start)


def compare(pattern: str) -> str:
    best = max(("threads", "turns", "serial"), key=lambda each: peer_speed(pattern, each))
    rows = []
    for _ in range(PAIRS):
        peer = peer_speed(pattern, best)
        ours, repeatable = troupe_speed(pattern), troupe_speed(pattern, "data.reproducible=true")
        rows.append((peer, ours, ours / peer, repeatable / peer))
    peer, ours, ratio, repeatable = (statistics.median(each) for each in zip(*rows, strict=True))
    return (
        f"tf.data ({best}) {peer:,.0f} examples/s, Troupe {ours:,.0f}: "
        f"{ratio:.1f}x, and {repeatable:.1f}x when reproducible"
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        train = [f"{BIN}/troupe", "train", f"{EXPERIMENTS}/cartpole_a3c.json"]
        subprocess.run([*train, "--out", f"{folder}/run"], capture_output=True, check=True)
        print("TensorFlow", tf.__version__)
        for suffix in (".tfrecord", ".gz"):
            print(suffix, compare(record(folder, suffix)))


if __name__ == "__main__":
    main()
