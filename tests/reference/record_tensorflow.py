"""Has TensorFlow write one episode of Pendulum steps under names of its own, in each compression.

Step t has the state (t, 0.5, -1 - t) and the torque t - 2, for t from 0 to 3. The last is `done`.
"""

from pathlib import Path

import tensorflow as tf


def example(step: int) -> bytes:
    features = {
        "state": tf.train.Feature(float_list={"value": [step, 0.5, -1 - step]}),
        "torque": tf.train.Feature(int64_list={"value": [step - 2]}),
        "done": tf.train.Feature(int64_list={"value": [int(step == 3)]}),
        "note": tf.train.Feature(bytes_list={"value": [b"unused", b""]}),
    }
    return bytes(tf.train.Example(features={"feature": features}).SerializeToString())


def main() -> None:
    for name, compression in (("plain", ""), ("gzip", "GZIP"), ("zlib", "ZLIB")):
        path = Path(__file__).with_name(f"tensorflow_{name}.tfrecord")
        with tf.io.TFRecordWriter(str(path), compression) as writer:
            for step in range(4):
                writer.write(example(step))


if __name__ == "__main__":
    main()
