"""The models that bench/models.py races: transformers' own definitions, with random weights, and three small ones."""

from collections.abc import Callable

import torch
import transformers
from torch import nn
from torch.nn import functional
from transformers.integrations.sdpa_attention import sdpa_attention_forward

Workload = tuple[nn.Module, torch.Tensor]

transformers.AttentionInterface.register("unmasked", sdpa_attention_forward)


def _attention(small: bool) -> dict[str, str]:
    """Under a compiler, transformers builds a mask even where nothing is padded, unless it does not know the name.

    That mask would cost PyTorch its fastest attention kernels. The cut-down models, which are for tests, keep it.
    """
    return {} if small else {"attn_implementation": "unmasked"}


class First(nn.Module):
    """Gives only a model's main result."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.model(x)[0]


class Gpt2Block(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads, self.first, self.second = heads, nn.LayerNorm(width), nn.LayerNorm(width)
        self.qkv, self.out = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.mlp = nn.Sequential(nn.Linear(width, 4 * width), nn.GELU("tanh"), nn.Linear(4 * width, width))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        q, k, v = (
            each.unflatten(-1, (self.heads, -1)).transpose(1, 2) for each in self.qkv(self.first(x)).chunk(3, -1)
        )
        x = x + self.out(functional.scaled_dot_product_attention(q, k, v, is_causal=True).transpose(1, 2).flatten(2))
        return x + self.mlp(self.second(x))


def _text(model: nn.Module, batch: int, length: int) -> Workload:
    return First(model), torch.randint(model.config.vocab_size, (batch, length))


def gpt2(small: bool) -> Workload:
    sizes = {"n_embd": 32, "n_layer": 2, "n_head": 2, "vocab_size": 51, "bos_token_id": 0, "eos_token_id": 0}
    config = transformers.GPT2Config(use_cache=False, **_attention(small), **sizes if small else {})
    return _text(transformers.GPT2LMHeadModel(config), *((2, 20) if small else (8, 1024)))


_ENCODER = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 48}


def bert(small: bool) -> Workload:
    config = transformers.BertConfig(**_attention(small), **{**_ENCODER, "vocab_size": 51} if small else {})
    return _text(transformers.BertModel(config), *((2, 20) if small else (32, 512)))


def llama(small: bool) -> Workload:
    full = {"hidden_size": 2048, "num_hidden_layers": 8, "num_attention_heads": 32, "intermediate_size": 5632}
    sizes = {**_ENCODER, "vocab_size": 51} if small else full
    config = transformers.LlamaConfig(
        use_cache=False, **_attention(small), num_key_value_heads=1 if small else 4, **sizes
    )
    return _text(transformers.LlamaForCausalLM(config), *((2, 20) if small else (8, 1024)))


def _images(model: nn.Module, small: bool) -> Workload:
    return First(model), torch.randn((2, 3, 16, 16) if small else (64, 3, 224, 224))


def vit(small: bool) -> Workload:
    sizes = {**_ENCODER, "image_size": 16, "patch_size": 4} if small else {}
    return _images(
        transformers.ViTForImageClassification(transformers.ViTConfig(num_labels=1000, **_attention(small), **sizes)),
        small,
    )


def resnet(small: bool) -> Workload:
    sizes = {"embedding_size": 8, "hidden_sizes": [32, 64], "depths": [2, 1]} if small else {}
    model = transformers.ResNetForImageClassification(transformers.ResNetConfig(num_labels=1000, **sizes))
    for norm in model.modules():
        if isinstance(norm, nn.BatchNorm2d):
            norm.running_mean.normal_(0, 0.1)
            norm.running_var.uniform_(1, 2)
    return _images(model, small)


def softmax(small: bool) -> Workload:
    return nn.Softmax(-1), torch.randn((4, 40) if small else (4096, 4096))


def mlp(small: bool) -> Workload:
    rows, width = (20, 16) if small else (4096, 1024)
    return nn.Sequential(nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)), torch.randn(rows, width)


def gpt2_block(small: bool) -> Workload:
    return (Gpt2Block(32, 2), torch.randn(2, 20, 32)) if small else (Gpt2Block(768, 12), torch.randn(8, 1024, 768))


MODELS: dict[str, Callable[[bool], Workload]] = {
    "GPT-2": gpt2,
    "BERT-base": bert,
    "ViT-base": vit,
    "ResNet-50": resnet,
    "Llama": llama,
}
PARTS: dict[str, Callable[[bool], Workload]] = {
    "softmax": softmax,
    "Linear, GELU, Linear": mlp,
    "GPT-2 block": gpt2_block,
}


def make(name: str, device: str, dtype: torch.dtype = torch.bfloat16, small: bool = False) -> Workload:
    """`small` cuts the model and its input down to what an interpreter runs in a second."""
    torch.manual_seed(0)
    with torch.device(device):
        model, x = (MODELS | PARTS)[name](small)
    return model.to(dtype).eval().requires_grad_(False), x.to(dtype) if x.is_floating_point() else x
