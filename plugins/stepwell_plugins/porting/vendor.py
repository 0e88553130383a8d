from abc import abstractmethod
from pathlib import Path

from stepwell.extensions import Loader


class VendorLoader(Loader):
    """It looks for its files at any depth, where they may be a native flow's monitors or data."""

    @abstractmethod
    def finds(self, path: Path) -> bool: ...

    def accepts(self, path: Path) -> bool:
        from stepwell.flow.loading import NativeLoader

        return not NativeLoader().accepts(path) and self.finds(path)
