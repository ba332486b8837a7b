"""Dropout whose mask the ops apply."""

from collections.abc import Sequence

from torch import Tensor, nn

from ..ops import Mask, draw_mask


class Dropout(nn.Dropout):
    """A :class:`torch.nn.Dropout` that can hand its mask to a fused op."""

    def mask(self, shape: Sequence[int], like: Tensor) -> Mask:
        """Draw a mask on ``like``'s device. Outside training it keeps everything."""
        return draw_mask(shape, self.p, like) if self.training and self.p > 0 else Mask()


def is_sampling(module: nn.Module) -> bool:
    """Return whether any dropout is active outside training, as for Monte-Carlo uncertainty."""
    return not module.training and any(isinstance(m, nn.Dropout) and m.training for m in module.modules())
