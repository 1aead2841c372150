"""PyTorch's tensors and modules, on the CPU."""

import copy

import cuwhy
import pytest
import standin

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.usefixtures("hasty")


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize(("columns", "work"), [(1280, "same"), (1248, "different")])
def test_a_norm_in_bf16(columns, work):
    def reference(x, weight):
        return (x.float() * x.float().pow(2).mean(-1, keepdim=True).rsqrt()).to(x.dtype) * weight

    def fused(x, weight):
        return (x.float() * (x[:, :columns].float().pow(2).sum(-1, keepdim=True) / 1280).rsqrt() * weight).to(x.dtype)

    result = cuwhy.compare(reference, fused, torch.randn(32, 1280).bfloat16(), torch.randn(1280).bfloat16())
    assert result.work == work, result


# With these seeds the sum nearly cancels on some of the perturbed values.
@pytest.mark.parametrize("seed", [85, 187, 248, 1936])
def test_a_sum_that_cancels_is_not_accused(seed):
    torch.manual_seed(seed)
    result = cuwhy.compare(torch.sum, lambda x: x.sum(0).sum(), torch.randn(64, 64).bfloat16())
    assert result.work != "different", result


def test_copies_keep_strides_aliases_and_kinds():
    base = torch.randn(16, 24)
    given = [base.T, base[3:, 1::2], base[2].expand(4, 24), torch.nn.Parameter(torch.randn(3)), torch.empty(0, 2)]
    given += [torch.randn(()), torch.arange(5), torch.randn(9).to(torch.float8_e4m3fn), torch.randn(4).cfloat().conj()]

    def facts(each):
        return type(each), each.dtype, each.shape, each.stride(), each.requires_grad, each.is_conj()

    def look(*copies):
        assert list(map(facts, copies)) == list(map(facts, given))
        assert copies[1].data_ptr() - copies[0].data_ptr() == 4 * 73 and copies[0].data_ptr() != base.data_ptr()
        return copies

    assert cuwhy.compare(look, look, *given).work == "same"


def test_a_cache_that_watches_the_version_counter_is_right():
    cache = {}

    def cached(x):
        key = id(x), x._version
        if key not in cache:
            cache[key] = x, x.tanh()
        return cache[key][1]

    assert cuwhy.compare(torch.tanh, cached, torch.randn(64)).work == "same"


def test_gradients_are_compared_and_the_callers_module_stays():
    model = torch.nn.Sequential(torch.nn.Linear(64, 64), torch.nn.BatchNorm1d(64), torch.nn.Tanh())
    x, saved = torch.randn(32, 64, requires_grad=True), copy.deepcopy(model.state_dict())

    def train(scale):
        return lambda module, x: (scale * module(x).square().sum()).backward()

    assert cuwhy.compare(train(1), train(1), model, x).work == "same"
    assert cuwhy.compare(train(1), train(1.1), model, x).work == "different"
    assert cuwhy.compare(model, lambda x: model(x), x).work == "same"
    assert cuwhy.compare(lambda x: train(1)(model, x), lambda x: train(2)(model, x), x).work == "different"
    assert all(torch.equal(value, saved[name]) for name, value in model.state_dict().items())
    assert all(each.grad is None for each in (x, *model.parameters())) and x._version == 0


def test_an_activation_may_be_changed_in_place_and_its_gradient_is_compared():
    x = torch.randn(64, requires_grad=True) * 2
    assert cuwhy.compare(lambda x: x.mul_(2).sum().backward(), lambda x: x.add_(x).sum().backward(), x).work == "same"
    wrong = cuwhy.compare(lambda x: x.mul_(2).sum().backward(), lambda x: x.add_(x.detach()).sum().backward(), x)
    assert wrong.work == "different"


def test_an_output_that_is_resized_and_an_input_that_is_transposed():
    def call(x, out):
        assert x.shape == (3, 5) and out.shape == (0,)
        torch.tanh(x.t_(), out=out)

    assert cuwhy.compare(call, call, torch.randn(3, 5), torch.empty(0)).work == "same"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("setting", "value"), [("allow_tf32", True), ("fp32_precision", "tf32")])
def test_dropout_is_unchecked_and_settings_stay(setting, value):
    def careless(x):
        setattr(torch.backends.cuda.matmul, setting, value)
        torch.set_grad_enabled(False)
        return x * (torch.rand_like(x) > 0.5) * 2

    def careful(x):
        assert not torch.backends.cuda.matmul.allow_tf32 and torch.is_grad_enabled()
        return torch.nn.functional.dropout(x)

    x = torch.randn(256)
    state = torch.get_rng_state()
    assert cuwhy.compare(careful, careless, x).work == "unchecked"
    assert torch.equal(state, torch.get_rng_state())
    careful(x)


def test_operators_are_named_in_each_comparison():
    standin.run("launch_in=pow")  # which aten::square calls
    for _ in range(2):
        result = cuwhy.compare(lambda x: x * x, lambda x: x.square(), torch.randn(8, 4))
        (row,) = result.operators
        assert (row.name, row.before, row.after.shapes) == ("aten::square", None, ["f32[8,4]"]), result
