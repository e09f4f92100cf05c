"""Runs vtorch commands as if there were one CUDA GPU, and prints what each asked of it.

Every tensor really lies on the CPU. A mark on its storage says that it is "on the GPU", and the
rules of a real one are applied to the marks: devices don't mix, and NumPy can't see GPU memory.
"""

import json
import shlex
import sys
from collections import Counter

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

asked = Counter()
CROSSES_DEVICES = {"copy_", "index", "index_put_"}
WAITS = {"_local_scalar_dense", "nonzero", "equal", "masked_select"}


def on_gpu(value):
    return isinstance(value, torch.Tensor) and hasattr(value.untyped_storage(), "on_gpu")


def marked(result, where=True):
    for tensor in tree_leaves(result):
        if isinstance(tensor, torch.Tensor) and where:
            tensor.untyped_storage().on_gpu = True
        elif on_gpu(tensor):
            del tensor.untyped_storage().on_gpu
    return result


def device_type(value):
    return torch.device(value).type if isinstance(value, str | torch.device) else None


class Kernels(TorchDispatchMode):
    """Results lie where their operands do."""

    def __torch_dispatch__(self, kernel, types, args=(), kwargs=None):
        operands = [each for each in tree_leaves((args, kwargs)) if isinstance(each, torch.Tensor)]
        result, name = kernel(*args, **kwargs or {}), kernel.overloadpacket.__name__
        if not any(map(on_gpu, operands)):
            return result
        if name not in CROSSES_DEVICES:
            assert all(on_gpu(each) or not each.dim() for each in operands), f"{name} mixes devices"
        by_mask = name == "index" and any(each.dtype == torch.bool for each in operands[1:])
        asked.update(launches=not kernel.is_view, waits=name in WAITS or by_mask)
        return result if name.endswith("_") else marked(result)


class Calls(TorchFunctionMode):
    """What names a device, asks for one, or leaves the GPU."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs, name = kwargs or {}, function.__name__
        from_gpu = bool(args) and on_gpu(args[0])
        if from_gpu and function == torch.Tensor.device.__get__:
            return torch.device("cuda", 0)
        assert not (from_gpu and name in ("numpy", "__array__")), "NumPy can't see a GPU"
        asked.update(waits=from_gpu and name == "tolist")
        goal = "cpu" if name == "cpu" else device_type(kwargs.get("device"))
        if name == "new_tensor" and from_gpu:
            goal = "cuda"
        if name == "to" and len(args) > 1 and not goal:
            if isinstance(args[1], torch.Tensor):
                goal = "cuda" if on_gpu(args[1]) else "cpu"
            elif goal := device_type(args[1]):
                args = args[0], "cpu", *args[2:]
        if goal and "device" in kwargs:
            kwargs |= {"device": "cpu"}
        result = function(*args, **kwargs)
        if (
            goal is None
            or not isinstance(result, torch.Tensor)
            or on_gpu(result) == (goal == "cuda")
        ):
            return result
        asked.update(launches=1, waits=goal == "cpu")
        return marked(result.clone(), goal == "cuda")


def main(commands):
    import torch._dynamo  # it looks for real GPUs when it loads

    from vtorch.cli import run

    for name, answer in {
        "is_available": True,
        "device_count": 1,
        "current_device": 0,
        "get_device_name": "a pretend GPU",
        "mem_get_info": (2**34, 2**34),
        "synchronize": None,
        "is_current_stream_capturing": False,
        "is_bf16_supported": True,
        "_lazy_init": None,
    }.items():
        setattr(torch.cuda, name, lambda *arguments, answer=answer, **more: answer)
    torch.accelerator.current_accelerator = lambda **more: None
    counts = []
    for command in commands:
        asked.clear()
        with Calls(), Kernels():
            assert run(shlex.split(command)) == 0, command
        counts.append(dict(asked))
    print(json.dumps(counts))


if __name__ == "__main__":
    main(sys.argv[1:])
