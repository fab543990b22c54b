"""numba's cache of compiled kernels, made so that the state of the disk changes only speed.

These classes are not public in numba, which is why its version has an upper bound.
"""

import errno
import hashlib
import pickle
from contextlib import suppress
from typing import Any

from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.serialize import dumps

_NO_ROOM = (errno.ENOSPC, errno.EFBIG, errno.EDQUOT)


class SafeCache(FunctionCache):
    """An entry that cannot be read is compiled and written again; one that cannot be written is
    done without."""

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        stamp = self._impl.locator.get_source_stamp()
        self._cache_file = _CheckedFiles(self.cache_path, self._impl.filename_base, stamp)

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):
            super().save_overload(sig, data)


class _CheckedFiles(IndexDataCacheFile):
    """Damaged machine code can crash or miscalculate, so each entry carries a digest.

    The digest also covers the source's stamp and the signature: numba writes the index first, so
    after a failed write the index may point to the code of an older source.
    """

    def save(self, key: Any, data: Any) -> None:
        content = dumps((key, data))
        try:
            super().save(repr(key), (self._digest(content), content))
        except Exception as error:  # a damaged index would stay in the way for ever
            if getattr(error, "errno", None) in _NO_ROOM:
                raise
            self.flush()
            super().save(repr(key), (self._digest(content), content))

    def load(self, key: Any) -> Any:
        with suppress(Exception):  # unpickling damaged bytes can raise anything
            digest, content = super().load(repr(key))
            if digest == self._digest(content):
                saved_key, data = pickle.loads(content)
                return data if saved_key == key else None
        return None

    def _digest(self, content: bytes) -> bytes:
        return hashlib.sha256(repr((self._version, self._source_stamp)).encode() + content).digest()
