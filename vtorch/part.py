"""What features, matchers, mappers and vocoders have in common."""

from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from vtorch.settings import Settings


class Part(nn.Module):
    """A module that learns in `fit`. The tensors that it keeps are saved with the model.

    To open a model, each part is made again from its settings and given those tensors back.
    """

    kind: ClassVar[str]  # the setting that chooses it

    def __init__(self, settings: Any = None) -> None:
        super().__init__()
        self.settings = settings  # its own alone

    @classmethod
    def own_settings(cls, settings: Settings) -> Any:
        """Its share of a voice's settings: the group that has its name."""
        name = settings.parts[cls.kind]
        return settings.own.get(name, getattr(settings, name, None))

    def learn(self, *data: Any) -> None:
        """Call `fit` in training mode and with gradients, which are otherwise off."""
        with torch.enable_grad():
            self.train().fit(*data)  # type: ignore[operator]
        self.eval()

    def restore(self, tensors: dict[str, Tensor]) -> None:
        """Take back a trained part's `state_dict`."""
        parameters = dict(self.named_parameters())
        for name, tensor in tensors.items():
            owner, _, attribute = name.rpartition(".")
            if name not in parameters:  # `fit` may have made it, or changed its shape
                self.get_submodule(owner).register_buffer(attribute, tensor)
        self.load_state_dict(tensors, assign=True)

    def __setattr__(self, name: str, value: Any) -> None:
        if isinstance(value, Tensor) and not isinstance(value, nn.Parameter):
            self.__dict__.pop(name, None)
            # As it will be when loaded, since a GPU's rounding depends on the layout.
            self.register_buffer(name, value.detach().contiguous())
        else:
            super().__setattr__(name, value)
