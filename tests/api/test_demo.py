import struct
import zlib

import numpy as np

from processes import check_python


def test_the_demo_draws_the_set_and_prints_its_speed(tmp_path):
    output = check_python("-m", "treadle.demo", "--size", "101", cwd=tmp_path).stdout
    assert "x faster" in output

    data = (tmp_path / "mandelbrot.png").read_bytes()
    assert data[:8] == b"\x89PNG\r\n\x1a\n"
    chunks, position = {}, 8
    while position < len(data):
        (length,) = struct.unpack_from(">I", data, position)
        body = data[position + 4 : position + 8 + length]
        assert struct.unpack_from(">I", data, position + 8 + length) == (zlib.crc32(body),)
        chunks[body[:4]] = body[4:]
        position += length + 12
    assert list(chunks) == [b"IHDR", b"IDAT", b"IEND"]
    assert struct.unpack_from(">II", chunks[b"IHDR"]) == (101, 101)

    rows = np.frombuffer(zlib.decompress(chunks[b"IDAT"]), np.uint8).reshape(101, -1)
    black = ~rows[:, 1:].reshape(101, 101, 3).any(axis=2)
    # The set has an area of about 1.507, in a square of side 2.8.
    assert abs(black.mean() * 2.8**2 - 1.507) < 0.05
