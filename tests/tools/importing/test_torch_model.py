"""PyTorch modules. The `check_` functions run in one child process."""

import copy

import numpy as np
import pytest

import conformance
from tests.helpers.marks import needs
from tests.helpers.model_import import (
    assert_reproduces,
    checks_in,
    imported,
    noise,
    run_checks,
    run_checks_in_child,
)

if __name__ == "__main__":
    import torch
    from torch import nn
    from torch.nn import functional


def module_of(forward, **parts):
    module = type("Net", (nn.Module,), {"forward": forward})()
    for name, part in parts.items():
        setattr(module, name, part)
    return module


def assert_matches(model, *shape):
    image = noise(*shape)
    summary, layers = imported(model, image)
    assert_reproduces(layers, image, model(torch.from_numpy(image)).detach().numpy())
    return summary, [layer.problem for layer in layers.values()]


def check_every_layer():
    assert_matches(nn.Conv1d(4, 6, 3, stride=2, padding=2, dilation=2, groups=2), 2, 4, 11)
    assert_matches(nn.Conv2d(2, 3, (2, 4), padding="same", bias=False), 1, 2, 6, 7)
    assert_matches(nn.Conv3d(2, 3, (1, 2, 3), stride=(2, 1, 2), padding=(0, 1, 2)), 1, 2, 4, 5, 6)
    assert_matches(nn.ConvTranspose1d(4, 6, 3, 3, 1, 2, groups=2, dilation=2), 1, 4, 5)
    assert_matches(nn.ConvTranspose2d(2, 3, (3, 2), 2, (1, 0), (1, 0)), 1, 2, 4, 5)
    assert_matches(nn.ConvTranspose3d(2, 3, 2, 2), 1, 2, 2, 3, 4)
    assert_matches(nn.utils.parametrizations.weight_norm(nn.Conv2d(2, 3, 3)), 1, 2, 5, 5)
    assert_matches(nn.LazyConv2d(3, 3), 1, 2, 5, 5)


def check_padding_modes():
    for mode in "reflect", "replicate", "circular":
        for padding, word in ((1, 2), None), ("same", "same"):
            layer = nn.Conv2d(2, 2, (2, 3), padding=padding, padding_mode=mode)
            problem = assert_matches(layer, 1, 2, 6, 7)[1][0]
            assert (problem.border, problem.padding) == (mode, word)


def check_pads_are_folded():
    pads = nn.ZeroPad2d((0, 1, 2, 0)), nn.ZeroPad2d(1)
    summary, problems = assert_matches(nn.Sequential(*pads, nn.Conv2d(2, 2, 3, 2, 1)), 1, 2, 6, 7)
    assert problems[0].pads == ((4, 2), (2, 3))
    assert summary.cases[0]["description"] == "Layer 2 (padded by 1, 0)."


def check_other_pads_stay():
    def shares(self, x):
        x = functional.pad(x, (1, 1))
        return self.conv(x) + x

    conv = nn.Conv1d(2, 2, 1)
    for model in (
        module_of(shares, conv=conv),
        nn.Sequential(nn.ConstantPad1d(1, 0.5), conv),
        nn.Sequential(nn.ZeroPad1d(1), nn.Sigmoid(), conv),
        nn.Sequential(nn.ZeroPad1d(1), nn.Hardtanh(1, 2, inplace=True), conv),
    ):
        (layer,) = imported(model, noise(1, 2, 5))[1].values()
        assert (layer.problem.input_shape, layer.problem.pads) == ((1, 2, 7), ((0, 0),))


def check_functional_calls_and_a_layer_called_twice():
    def forward(self, x):
        x = functional.conv2d(self.twice(self.twice(x)), weight=self.blur, padding=1, groups=2)
        return functional.conv_transpose2d(x, self.blur * 2, stride=2)

    blur = nn.Parameter(torch.from_numpy(noise(2, 1, 3, 3)))
    model = module_of(forward, twice=nn.Conv2d(2, 2, 3), blur=blur, unused=nn.Conv2d(1, 1, 1))
    summary = assert_matches(model, 1, 2, 8, 9)[0]
    assert list(summary.layers) == ["twice", "twice-2", "blur", "conv_transpose2d"]
    assert [skip.layer for skip in summary.skipped] == ["unused"]


def check_forms_of_the_example():
    model = module_of(lambda self, x, y: self.conv(x + y), conv=nn.Conv2d(2, 2, 3).bfloat16())
    x = torch.ones(2, 5, 5, dtype=torch.bfloat16)
    for example in (x, x), {"x": x, "y": 1}:
        problem = imported(model, example)[1]["conv"].problem
        assert (problem.input_shape, problem.dtype) == ((1, 2, 5, 5), "bfloat16")
    with pytest.raises(conformance.UsageError, match="example_input"):
        imported(model)


def check_the_model_is_left_as_it_was():
    def forward(self, x):
        self.steps += 1
        return self.body(x + torch.rand(1))

    body = nn.Sequential(nn.Conv2d(2, 2, 3), nn.BatchNorm2d(2), nn.Dropout().eval())
    model = module_of(forward, body=body)
    model.register_buffer("steps", torch.zeros(()))
    state, random = copy.deepcopy(model.state_dict()), torch.get_rng_state()
    imported(model, noise(2, 2, 5, 5))
    with pytest.raises(conformance.InputError, match="fails on the example input"):
        imported(model, noise(2, 3, 5, 5))
    assert [module.training for module in model.modules()] == [True, True, True, True, False]
    assert all(torch.equal(value, state[key]) for key, value in model.state_dict().items())
    assert torch.equal(random, torch.get_rng_state())
    assert not any(m._forward_hooks or m._forward_pre_hooks for m in model.modules())


def check_a_buffer_that_repeats_its_memory():
    model = module_of(lambda self, x: functional.conv2d(x, self.blur, groups=2))
    blur = torch.from_numpy(noise(1, 1, 3, 3)).expand(2, 1, 3, 3)
    model.register_buffer("blur", blur, persistent=False)
    assert_matches(model, 1, 2, 5, 5)
    assert model.blur is blur
    assert not model.state_dict()


def check_sizes_that_numpy_or_a_tensor_holds():
    def forward(self, x):
        return self.conv(functional.pad(x, [np.int64(1), torch.tensor(2)]))

    model = module_of(forward, conv=nn.Conv1d(2, 2, 3, groups=np.int64(2)))
    (problem,) = assert_matches(model, 1, 2, 5)[1]
    assert (problem.pads, problem.groups) == (((1, 2),), 2)


def check_torchscript():
    first = nn.Conv2d(2, 2, 3, padding=1, padding_mode="reflect")
    model = nn.Sequential(first, nn.ConvTranspose2d(2, 3, 2, 2))
    traced = torch.jit.trace(model, torch.ones(1, 2, 5, 5))
    assert list(assert_matches(traced, 1, 2, 5, 5)[0].layers) == ["0", "1"]


def check_quantised_layers_are_listed():
    quantised = torch.ao.nn.quantized
    model = nn.Sequential(
        nn.Conv2d(2, 2, 1), quantised.Quantize(0.1, 0, torch.quint8), quantised.Conv2d(2, 2, 3)
    )
    summary = imported(model, noise(1, 2, 5, 5))[0]
    assert [(s.layer, "quantized.conv2d" in s.reason) for s in summary.skipped] == [("2", True)]


def check_fake_quantisation_is_said_to_be_dropped():
    from torch.ao import quantization

    class ByHand(nn.Module):
        def forward(self, x):
            return torch.fake_quantize_per_tensor_affine(x, 0.1, 0, 0, 255)

    config = quantization.default_qat_qconfig
    for layer, names in [
        (quantization.QuantStub(), []),
        (ByHand(), ["0"]),
        (torch.ao.nn.qat.Conv2d(2, 2, 1, qconfig=config), ["0.weight_fake_quant"]),
    ]:
        summary = imported(nn.Sequential(layer, nn.Conv2d(2, 2, 1)), noise(1, 2, 5, 5))[0]
        assert summary.dropped_quantisation == names


@pytest.fixture(scope="module")
def failures():
    return run_checks_in_child(__file__)


@needs("torch")
@pytest.mark.parametrize("check", checks_in(globals()))
def test_torch(failures, check):
    assert failures[check] is None, failures[check]


if __name__ == "__main__":
    run_checks(globals())
