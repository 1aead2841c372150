"""cuwhy.compare on a GPU, with PyTorch, Triton, CuPy and JAX. Run it with pytest -s to see each report."""

import linecache
import os
import time
import traceback

import cuwhy
import pytest

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
torch = pytest.importorskip("torch")
triton = pytest.importorskip("triton")
tl = pytest.importorskip("triton.language")
if not torch.cuda.is_available():
    pytest.skip("there is no GPU", allow_module_level=True)


def compare(*arguments, **named):
    start = time.monotonic()
    result = cuwhy.compare(*arguments, **named)
    print(f"\n{result}\n-- {time.monotonic() - start:.1f} s")
    return result


def causes(result):
    return [finding.cause for finding in result.findings]


def normal(*shape, dtype=torch.float32):
    return torch.randn(*shape, device="cuda", generator=torch.Generator("cuda").manual_seed(sum(shape))).to(dtype)


@triton.jit
def norm_rows(source, weight, target, width, summed, BLOCK: tl.constexpr):
    columns = tl.arange(0, BLOCK)
    places = tl.program_id(0) * width + columns
    x = tl.load(source + places, mask=columns < width, other=0).to(tl.float32)
    scale = tl.rsqrt(tl.sum(tl.where(columns < summed, x * x, 0)) / width + 1e-6)
    scaled = x * scale * tl.load(weight + columns, mask=columns < width).to(tl.float32)
    tl.store(target + places, scaled.to(target.dtype.element_ty), mask=columns < width)


def reference(x, weight):
    wide = x.float()
    return (wide * torch.rsqrt(wide.pow(2).mean(-1, keepdim=True) + 1e-6)).to(x.dtype) * weight


def fused(x, weight, dropped_columns=0, dropped_rows=0, block=2048):
    result = torch.empty_like(x)
    norm_rows[(len(x) - dropped_rows,)](x, weight, result, x.shape[1], x.shape[1] - dropped_columns, BLOCK=block)
    return result


@pytest.fixture
def rows():
    return normal(8192, 1280, dtype=torch.bfloat16), normal(1280, dtype=torch.bfloat16)


def test_a_right_triton_kernel_is_ok_and_explained(rows):
    result = compare(reference, fused, *rows)
    assert (result.ok, result.verdict, causes(result)[:1]) == (True, "faster", ["launch.count"])
    assert result.findings[0].locations[0].file == __file__
    assert [row.after.name for row in result.kernels if row.after] == ["norm_rows"]
    assert "aten::pow" in [row.name for row in result.operators]


def test_two_versions_of_a_triton_kernel_are_told_apart_by_their_code(rows):
    result = compare(fused, lambda x, weight: fused(x, weight, block=16384), *rows)
    assert (result.work, result.verdict, [row.code for row in result.kernels]) == ("same", "slower", ["changed"])
    assert result.findings[0].kernel == "norm_rows"


def test_dropped_columns(rows):
    result = compare(reference, lambda x, weight: fused(x, weight, dropped_columns=32), *rows)
    assert (result.verdict, causes(result)[0]) == ("different-work", "work.output-differs")
    assert result.findings[0].kernel == "norm_rows"


def test_an_unwritten_output_whose_right_values_lie_in_the_pool(rows):
    rows[0][-1] = 0  # nor does perturbing show it
    reference(*rows)
    assert compare(reference, lambda x, weight: fused(x, weight, dropped_rows=1), *rows).work == "different"


def test_a_cached_result(rows):
    cache = {}

    def cached(x, weight):
        if x.data_ptr() not in cache:
            cache[x.data_ptr()] = reference(x, weight)
        return cache[x.data_ptr()]

    assert causes(compare(reference, cached, *rows))[0] == "work.unwritten-output"


def test_work_on_a_side_stream_counts():
    stream = torch.cuda.Stream()

    def aside(a):
        with torch.cuda.stream(stream):
            return a @ a

    result = compare(lambda a: a @ a, aside, normal(4096, 4096))
    assert result.work == "same" and result.verdict != "faster" and result.ratio.estimate > 0.95


def test_lowered_precision():
    def with_tf32(a):
        torch.backends.cuda.matmul.allow_tf32 = True
        return a @ a

    a = normal(2048, 2048)
    for lowered in (with_tf32, lambda a: (a.half() @ a.half()).float()):
        result = compare(lambda a: a @ a, lowered, a)
        assert (result.work, result.ok) == ("unchecked", False)
    assert not torch.backends.cuda.matmul.allow_tf32


def test_in_place_and_the_callers_state():
    weights, gradient, stream = normal(4096, 512).T, normal(512, 4096), torch.cuda.Stream()
    kept, state, environment = weights.clone(), torch.cuda.get_rng_state(), dict(os.environ)
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        for rate, work in ((0.1, "same"), (0.11, "different")):
            step = lambda w, g, rate=rate: (w.add_(g, alpha=-rate), None)[1]  # noqa: E731
            assert compare(lambda w, g: (w.sub_(0.1 * g), None)[1], step, weights, gradient).work == work
        assert compare(torch.nn.Dropout(), lambda x: x * (torch.rand_like(x) > 0.5) * 2, weights).work == "unchecked"
        assert torch.cuda.current_stream() == stream
    assert torch.equal(weights, kept) and torch.equal(torch.cuda.get_rng_state(), state)
    assert dict(os.environ) == environment


def test_a_notebooks_callable_gets_its_line(monkeypatch):
    cell = "def after(x):\n    y = x.tanh()\n    z = y.double().float()\n    return z\n"
    monkeypatch.setitem(linecache.cache, "<cell 3>", (len(cell), None, cell.splitlines(True), "<cell 3>"))
    scope = {}
    exec(compile(cell, "<cell 3>", "exec"), scope)
    result = compare(torch.tanh, scope["after"], normal(4096, 4096))
    assert (result.verdict, result.work) == ("slower", "same")
    place = result.findings[0].locations[0]
    assert (place.file, place.line, place.text) == ("<cell 3>", 3, "z = y.double().float()")


def test_an_exception_comes_back(rows):
    def mistaken(x, weight):
        return x @ x

    with pytest.raises(RuntimeError, match="cannot be multiplied") as caught:
        compare(reference, mistaken, *rows)
    assert traceback.extract_tb(caught.tb)[-1].name == "mistaken"


def test_cupy():
    cupy = pytest.importorskip("cupy")
    kernel = cupy.ElementwiseKernel("float32 x, int32 n", "float32 y", "if (i < n) y = x * x + 2 * x", "fused")
    x = cupy.asarray(normal(1 << 24).cpu().numpy())
    x[-1] = 0
    right = compare(lambda x: x * x + 2 * x, lambda x: kernel(x, x.size), x)
    assert (right.ok, right.verdict, causes(right)[:1]) == (True, "faster", ["launch.count"])
    assert compare(lambda x: x * x + 2 * x, lambda x: kernel(x, x.size - 1), x).work == "different"


def test_jax():
    jax = pytest.importorskip("jax")

    def gelu(x, cubic=0.044715):
        return 0.5 * x * (1 + jax.numpy.tanh(0.79788456 * (x + cubic * x * x * x)))

    x = jax.numpy.asarray(normal(4096, 2048).cpu().numpy())
    right = compare(gelu, jax.jit(gelu, donate_argnums=0), x)
    assert (right.ok, right.verdict) == (True, "faster") and right.kernels and not x.is_deleted()
    assert compare(gelu, jax.jit(lambda x: gelu(x, 0.44715)), x).work == "different"


# Last, since PyTorch's profiler keeps CUPTI.
def test_the_profiler_works_afterwards_and_compare_after_it(rows):
    assert compare(reference, fused, *rows).kernels
    for _ in range(2):
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
            fused(*rows)
            torch.cuda.synchronize()
        assert "norm_rows" in [event.name for event in profile.events()]
        assert compare(reference, fused, *rows).ok
