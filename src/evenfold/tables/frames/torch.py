"""The tensors and data sets of PyTorch."""

from typing import Any

import numpy as np

from evenfold.core.arrays import IntArray
from evenfold.tables.frames.arrays import ArrayFrame
from evenfold.tables.frames.base import Frame, unsplittable


def torch_frame(data: Any) -> Frame:
    import torch

    if isinstance(data, torch.Tensor):
        return _Tensor(data)
    if isinstance(data, torch.utils.data.DataLoader):
        raise unsplittable(data, "give its `.dataset`, and make a loader for each part")
    if isinstance(data, torch.utils.data.IterableDataset) or not hasattr(data, "__len__"):
        raise unsplittable(data, "give a data set that has a length and is indexed by position")
    return _Dataset(data)


class _Tensor(ArrayFrame):
    def _can_be_read(self) -> bool:
        import torch

        return bool(self.data.layout == torch.strided and not self.data.is_meta)

    def take(self, rows: IntArray) -> Any:
        import torch

        return self.data.index_select(0, torch.from_numpy(rows.astype(np.int64)).to(self.data.device))


class _Dataset(Frame):
    """No item is ever loaded, as that may be slow and would freeze its augmentation. So there are no columns."""

    def __init__(self, data: Any) -> None:
        self.data, self.rows = data, len(data)

    def take(self, rows: IntArray) -> Any:
        import torch

        return torch.utils.data.Subset(self.data, rows.tolist())
