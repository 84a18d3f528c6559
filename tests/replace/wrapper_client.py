"""Drives libcuda_replace through cuda_replace's own Python wrapper, against bytes.replace."""

import importlib
import random
import sys


def main(path: str) -> None:
    wrapper = importlib.import_module("cuda_replace_wrapper")
    library = wrapper.CudaReplaceLib(path)
    generator = random.Random(1)

    def word(shortest: int, longest: int) -> bytes:
        return bytes(generator.choices(b"ab\0", k=generator.randint(shortest, longest)))

    for _ in range(50):
        text = word(0, 20000)
        pairs = [(word(1, 4), word(0, 5)) for _ in range(3)]
        expected = text
        for pair in pairs:
            expected = expected.replace(*pair)
        assert library.unified(text, *pairs[0]) == text.replace(*pairs[0])
        assert wrapper.gpu_replace_streaming(library, text, pairs) == expected
        with wrapper.Session(library, text) as session:
            session.apply(*pairs[0])
            assert session.query_prefix(len(text))[0] == text.count(pairs[0][0])
            assert session.apply_batch(pairs[1:]) == len(expected)
            assert session.result() == expected


if __name__ == "__main__":
    main(sys.argv[1])
