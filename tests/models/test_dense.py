import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from skinlab.models import TimmBackbone, dense
from tests.profiling import operators


@given(st.lists(st.integers(1, 5), min_size=1, max_size=4), st.integers(1, 6), st.booleans(), st.booleans())
def test_the_convolution_gives_the_product_and_its_gradients(shape, outputs, with_bias, transposed):
    torch.manual_seed(0)
    values = torch.randn(shape[::-1]).permute(*reversed(range(len(shape)))) if transposed else torch.randn(shape)
    layer, values = torch.nn.Linear(shape[-1], outputs, with_bias), values.requires_grad_()
    expected = torch.einsum("...i,oi->...o", values, layer.weight) + (layer.bias if with_bias else 0)
    with dense.DenseAsConvolution():
        found = layer(values)
    torch.testing.assert_close(found, expected)
    assert found.is_contiguous()
    sources = [values, *layer.parameters()]
    gradients = [torch.autograd.grad(result.square().sum(), sources) for result in (found, expected)]
    torch.testing.assert_close(*gradients, atol=1e-3, rtol=1e-4)


@pytest.mark.parametrize("name", ["test_convnext", "test_vit"])
def test_only_amd_takes_the_detour_and_the_features_stay_the_same(name, monkeypatch):
    backbone = TimmBackbone(name, image_size=32, pretrained=False).eval()
    images, features = torch.randint(256, (8, 3, 32, 32), dtype=torch.uint8), []
    for amd in False, True:
        monkeypatch.setattr(dense, "_on_amd_with_avx512", lambda amd=amd: amd)
        assert ("aten::linear" in operators(lambda: features.append(backbone(images)))) != amd
    torch.testing.assert_close(*features, atol=1e-4, rtol=1e-4)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("trace", [torch.jit.trace, lambda backbone, _: torch.fx.symbolic_trace(backbone)])
def test_a_traced_backbone_takes_any_batch(trace, monkeypatch):
    monkeypatch.setattr(dense, "_on_amd_with_avx512", lambda: True)
    backbone = TimmBackbone("test_convnext", image_size=32, pretrained=False).eval()
    images = torch.randint(256, (8, 3, 32, 32), dtype=torch.uint8)
    torch.testing.assert_close(trace(backbone, images)(images[:2]), backbone(images[:2]))
