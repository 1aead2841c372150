"""What the callables return and change decides the work."""

import dataclasses
import random
import re
import threading

import cuwhy
import numpy as np
import pytest

pytestmark = pytest.mark.usefixtures("hasty")


def normal(*shape, dtype=np.float32):
    return np.random.default_rng(shape).standard_normal(shape).astype(dtype)


def outcome(*arguments, **named):
    """The cause if the work is different, and otherwise the work."""
    result = cuwhy.compare(*arguments, **named)
    print(result)
    assert (result.verdict == "different-work") == (result.work == "different")
    assert result.work == "same" or not result.ok
    return result.findings[0].cause if result.work == "different" else result.work


def norm(x, weight, columns=None):
    wide = x.astype(np.float32)
    squares = (wide[:, :columns] ** 2).sum(axis=1, keepdims=True) / x.shape[1]
    return (wide / np.sqrt(squares + 1e-6) * weight).astype(x.dtype)


def reordered_norm(x, weight):
    scale = 1 / np.sqrt(np.einsum("ij,ij->i", x[:, ::-1], x[:, ::-1], dtype=np.float32) / x.shape[1] + 1e-6)
    return (x * scale[:, None]).astype(x.dtype) * weight


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
@pytest.mark.parametrize(
    ("after", "expected"),
    [(reordered_norm, "same"), (lambda x, weight: norm(x, weight, columns=1248), "work.output-differs")],
)
def test_rounding_is_cleared_and_dropped_columns_are_not(dtype, after, expected):
    assert outcome(norm, after, normal(16, 1280, dtype=dtype), weight=normal(1280, dtype=dtype)) == expected


def test_a_wrong_index_shows_although_all_weights_are_equal():
    assert outcome(norm, lambda x, w: norm(x, w[::-1]), normal(16, 128), np.ones(128, "f4")) == "work.output-differs"


def test_perturbed_values_keep_what_a_right_kernel_relies_on():
    def plain(x, mask, table, edges, matrix):
        return x * mask * table, np.searchsorted(np.sort(edges), x), np.linalg.solve(matrix, x)

    def relying(x, mask, table, edges, matrix):
        factor = np.linalg.cholesky(matrix)
        solved = np.linalg.solve(factor.T, np.linalg.solve(factor, x))
        return np.where(mask, x, 0) * np.tile(table[:32], 2), np.searchsorted(edges, x), solved

    x, root = normal(64, dtype="f8"), normal(64, 65, dtype="f8")
    arguments = x, (x > 0).astype("f8"), np.tile(normal(32, dtype="f8"), 2), np.sort(normal(99)), root @ root.T
    assert outcome(plain, relying, *arguments) == "same"


@pytest.mark.parametrize("key", [id, np.shape, lambda x: x.ctypes.data])
def test_a_cached_result_is_found(key):
    cache = {}

    def cached(x):
        if key(x) not in cache:
            cache[key(x)] = np.argsort(x)
        return cache[key(x)]

    assert outcome(np.argsort, cached, normal(512)) == "work.unwritten-output"


def test_a_side_that_stops_working_after_some_calls_is_found():
    calls = iter(range(10**6))
    assert outcome(np.tanh, lambda x: np.tanh(x) if next(calls) < 20 else x, normal(512)) == "work.output-differs"


def test_an_output_argument_that_holds_the_result_already_must_still_be_written():
    x = normal(512)
    assert outcome(lambda x, out: np.copyto(out, x * x), lambda x, out: None, x, x * x) == "work.unwritten-output"


def test_what_changes_in_place_is_compared_and_the_callers_arrays_stay():
    @dataclasses.dataclass
    class State:
        weights: dict
        steps: int
        lock: object

    def step(rate, count=1):
        def update(state, gradient):
            state.weights["w"] -= rate * gradient
            state.weights["last"] = gradient * 2
            state.steps += count

        return update

    state, gradient = State({"w": normal(2048), "last": None}, 0, threading.Lock()), normal(1, 2048)[0]
    assert outcome(step(0.5), step(0.5), state, gradient) == "same"
    assert outcome(step(0.5), step(0.6), state, gradient) == "work.output-differs"
    assert outcome(step(0.5), step(0.5, count=2), state, gradient) == "work.output-differs"
    assert (state.weights["w"] == normal(2048)).all() and state.weights["last"] is None and state.steps == 0


def test_a_side_that_overwrites_its_input_does_different_work():
    assert outcome(np.tanh, lambda x: np.tanh(x, out=x), normal(512)) == "work.output-differs"


def test_copies_keep_strides_and_aliases():
    base = normal(24, 32)
    views = base.T, base[::-2, 3:], np.broadcast_to(base[1], (5, 32)), base[:0]

    def look(*copies, twice):
        assert [(each.shape, each.strides) for each in copies[:3]] == [(v.shape, v.strides) for v in views[:3]]
        assert twice[0] is twice[1] is copies[0] and not np.shares_memory(copies[0], base)
        assert np.shares_memory(copies[0], copies[1]) and (copies[2][4] == copies[0][:, 1]).all()
        return copies

    assert outcome(look, look, *views, twice=[views[0], views[0]]) == "same"


@pytest.mark.parametrize(
    ("dtype", "after", "expected"),
    [
        ("f4", lambda x: np.tanh(x.astype("f2")).astype("f4"), "unchecked"),
        ("f8", lambda x: np.tanh(x.astype("f4")).astype("f8"), "unchecked"),
        ("f4", lambda x: np.tanh(x).astype("f2"), "work.output-differs"),
        ("f4", lambda x: np.tanh(x).astype("f8"), "unchecked"),
        ("f4", lambda x: np.tanh(x.astype("f8")).astype("f4"), "same"),
        ("c8", lambda x: np.tanh(x.astype("c16")).astype("c8"), "same"),
        ("f4", lambda x: np.tanh(x).ravel(), "work.output-differs"),
        ("f4", lambda x: np.tanh(x).T, "work.output-differs"),
        ("f4", lambda x: np.where(x == x.max(), np.nan, np.tanh(x)), "work.output-differs"),
        ("f4", lambda x: None, "work.output-differs"),
        ("f4", lambda x: (np.tanh(x), x), "unchecked"),
    ],
)
def test_types_shapes_and_order_count(dtype, after, expected):
    assert outcome(np.tanh, after, normal(64, 64, dtype=dtype)) == expected


def test_new_nans_are_located_among_rounding_errors():
    def after(x):
        result = np.tanh(x.astype("f4") * 1.0003).astype("f2")
        result[3000:] = np.nan
        return result

    (detail,) = cuwhy.compare(np.tanh, after, normal(4096, dtype="f2")).findings[0].details
    assert re.findall(r"\d[\d,]*\d", detail) == ["3,000", "4,096"]


def test_a_long_sums_floor_does_not_hide_lowered_precision():
    def product(a, b):
        return np.cumsum(a[:, None] * b, axis=-1)[..., -1]  # one term after another, as in a GEMM

    def lowered(a, b):
        return product(a.astype("f2").astype("f4"), b.astype("f2").astype("f4"))

    arguments = normal(8, 4096), normal(9, 4096)
    assert outcome(product, lowered, *arguments) == "unchecked"
    assert outcome(product, lambda a, b: a @ b.T, *arguments) == "same"


def test_an_object_that_copies_its_own_arrays_is_unchecked():
    class Holder:
        def __init__(self):
            self.values = normal(8)

        def __deepcopy__(self, memo):
            return Holder()

    assert outcome(lambda each: each.values.fill(1) or 0, lambda each: 0, Holder()) != "same"


def test_random_numbers_are_never_accused_and_the_generators_stay():
    own = np.random.default_rng(1)
    states = random.getstate(), np.random.get_state()[1].tolist(), own.bit_generator.state
    for draw in (np.random.random, own.random, lambda n: random.random(), lambda n: np.random.default_rng().random(n)):
        assert outcome(lambda x: x / 2, lambda x, draw=draw: x * draw(512), normal(512, dtype="f8")) == "unchecked"
    assert states == (random.getstate(), np.random.get_state()[1].tolist(), own.bit_generator.state)


def test_a_generator_behind_a_built_in_method_stays():
    own = random.Random(1)
    state, draw = own.getstate(), own.random
    assert outcome(lambda x: x / 2, lambda x: x * draw(), normal(512, dtype="f8")) == "unchecked"
    assert own.getstate() == state


@pytest.mark.parametrize(
    "function", [lambda x: None, lambda x: x[:0], lambda x: x * np.nan, lambda x: (x, threading.Lock())]
)
def test_what_shows_nothing_is_not_the_same(function):
    assert outcome(function, function, normal(8)) == "unchecked"


def test_results_beyond_the_limit_are_unchecked(monkeypatch):
    monkeypatch.setattr(cuwhy._work, "MOST_BYTES", 1000)
    assert outcome(np.tanh, np.tanh, normal(251)) == "unchecked"
