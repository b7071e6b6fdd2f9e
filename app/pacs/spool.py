"""One object as it arrives: in memory if it is small, else in a temporary file."""

import tempfile
from pathlib import Path
from typing import IO

from sonomap.imaging.formats.limits import MAX_FILE_BYTES, MIB, check_bytes

_MOST_IN_MEMORY = 16 * MIB


class Spool:
    """`write` never raises, so that the sender can finish and be given a proper answer."""

    def __init__(self) -> None:
        self.size = 0
        self._pieces: list[bytes] = []
        self._file: IO[bytes] | None = None
        self._fault: OSError | None = None

    def write(self, piece: bytes) -> None:
        self.size += len(piece)
        if self._fault or self.size > MAX_FILE_BYTES:
            return self.close()
        self._pieces.append(piece)
        if self.size > _MOST_IN_MEMORY:
            try:
                self._file = self._file or tempfile.NamedTemporaryFile(prefix="sonomap-")  # noqa: SIM115
                self._file.writelines(self._pieces)
                self._file.flush()
            except OSError as fault:
                self._fault = fault
            self._pieces.clear()
        return None

    def whole(self) -> bytes | Path:
        check_bytes(self.size, MAX_FILE_BYTES, "The object", "Send a shorter clip.")
        if self._fault:
            raise self._fault
        return Path(self._file.name) if self._file else b"".join(self._pieces)

    def close(self) -> None:
        self._pieces.clear()
        if self._file:
            self._file.close()
