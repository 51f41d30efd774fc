"""Time each interface on a small and a large input, beside a yardstick from the same run.

python -m benchmarks.interfaces [WORD...]    # The words select rows.
"""

import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from benchmarks.rivals.calls import geometries
from benchmarks.timing import CONFORMANCE, Cost, cost, write_cases
from conformance.cases.tensor_files import SUITE

EXAMPLES = Path(__file__).parents[1] / "examples"
NAIVE = f"{EXAMPLES / 'naive.py'}:my_conv"

WRONG = f"""\
import sys
sys.path.insert(0, {str(EXAMPLES)!r})
from naive import my_conv

def flipped(input, kernel, bias, stride, pads, dilation, groups):
    return my_conv(input, kernel[:, :, ::-1, ::-1], bias, stride, pads, dilation, groups)

def three_causes(input, kernel, bias, stride, pads, dilation, groups):
    return flipped(input[:, ::-1], kernel, None, stride, [p[::-1] for p in pads], dilation, groups)

def garbage(input, kernel, bias, stride, pads, dilation, groups):
    output = my_conv(input, kernel, bias, stride, pads, dilation, groups)
    return (output * 3 + 1).astype(output.dtype)
"""
ONE = "cases: [{id: one, input: {shape: [28, 28]}, kernel: sobel-x, padding: same}]"
UHD = "cases: [{id: uhd, input: {file: uhd.npy, layout: hwc}, kernel: gaussian, padding: same}]"

Row = tuple[str, Callable[[], Cost], str | None]
"""A name, how to measure it, and the row that it is compared with."""


def rows(folder: Path) -> Iterator[Row]:
    def command(*arguments: object, statuses: tuple[int, ...] = (0,)) -> Callable[[], Cost]:
        return lambda: cost((*CONFORMANCE, *arguments), cwd=folder, statuses=statuses)

    def python(*arguments: str) -> Callable[[], Cost]:
        return lambda: cost((sys.executable, *arguments), cwd=folder)

    def explain(size: str) -> Callable[[], Cost]:
        files = "--input", f"{size}-x.npy", "--kernel", "w.npy", "--output", f"{size}-y.npy"
        return command("explain", *files, statuses=(1,))

    start, suite, tenth = "import numpy", "suite, NumPy function", "100,000 cells"
    five = [word for name in "abcde" for word in ("-b", f"five.py:{name}")]
    yield start, python("-c", start), None
    yield "--help", command("--help"), start
    yield "one case, SciPy", command("run", "one.yaml", "-b", "scipy-correlate"), start
    yield "one case, OpenCV", command("run", "one.yaml", "-b", "opencv"), start
    yield "one shipped case", command("run", "--case", "impulse", "-b", "opencv"), start
    yield suite, command("run", "-b", NAIVE, "--out", "right"), None
    for name in "flipped", "three_causes", "garbage":
        yield (
            f"suite, {name}",
            command("run", "-b", f"wrong.py:{name}", "--out", name, statuses=(1,)),
            suite,
        )
    yield (
        "suite, assert_conforms",
        python("-c", f"import conformance; conformance.assert_conforms({NAIVE!r})"),
        suite,
    )
    plugin = "-m", "pytest", "-q", str(SUITE), f"--conformance-backend={NAIVE}"
    yield "suite, pytest plugin", python(*plugin), suite
    yield "suite, five backends", command("run"), suite
    yield "4K colour, five backends", command("run", "uhd.yaml"), None
    yield "explain 32x32", explain("small"), start
    yield "explain 1080p colour", explain("large"), start
    yield "probe", command("probe", "scipy.ndimage:correlate"), start
    yield "port", command("port", "one.yaml", "--from", "scipy-convolve", "--to", "opencv"), start
    yield "report, suite", command("report", "right/results.json", "--out", "merged"), suite
    yield "diff, suite", command("diff", "right/results.json", "right/results.json"), suite
    yield tenth, command("run", "20000.yaml", *five, "--out", "many"), None
    yield "1,000,000 cells", command("run", "200000.yaml", *five, "--out", "many"), tenth


def prepare(folder: Path) -> None:
    rng = np.random.default_rng(0)
    for name, text in {"wrong.py": WRONG, "one.yaml": ONE, "uhd.yaml": UHD}.items():
        (folder / name).write_text(text)
    (folder / "five.py").write_text(
        "import numpy as np\n"
        "def a(x, w, stride, pads):\n"
        "    x = np.pad(x[0, 0], pads) if any(pads[0]) else x[0, 0]\n"
        "    windows = np.lib.stride_tricks.sliding_window_view(x, w.shape[2:])\n"
        "    return np.tensordot(windows[:: stride[0], :: stride[1]], w[0, 0])[None, None]\n"
        "b = c = d = e = a\n"
    )
    for count in 20_000, 200_000:
        write_cases(folder / f"{count}.yaml", geometries(count))
    np.save(folder / "uhd.npy", rng.integers(0, 256, (2160, 3840, 3), np.uint8))
    kernel = rng.random((4, 4), np.float32)
    np.save(folder / "w.npy", kernel)
    for size, shape in ("small", (32, 32, 3)), ("large", (1080, 1920, 3)):
        image = rng.random(shape, np.float32)
        padded = np.pad(image, ((2, 1), (2, 1), (0, 0)), "symmetric")
        taps = np.ndenumerate(kernel[::-1, ::-1])
        np.save(folder / f"{size}-x.npy", image)
        np.save(
            folder / f"{size}-y.npy",
            sum(w * padded[i:, j:][: shape[0], : shape[1]] for (i, j), w in taps),
        )


def main(words: list[str]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        prepare(folder := Path(scratch))
        seconds: dict[str, float] = {}
        for name, measure, yardstick in rows(folder):
            if words and not any(word in name for word in words):
                continue
            taken = measure()
            if taken.seconds < 2:  # A short one is at the mercy of the disk's cache.
                taken = min(taken, measure(), measure())
            seconds[name] = taken.seconds
            ratio = (
                f"{taken.seconds / seconds[yardstick]:5.2f}x {yardstick}"
                if yardstick in seconds
                else ""
            )
            print(
                f"{name:26} {taken.seconds:7.2f} s {taken.megabytes:6.0f} MB  {ratio}", flush=True
            )


if __name__ == "__main__":
    main(sys.argv[1:])
