"""Keeps compiled built-in templates on disk, as Python does modules. Compiling is the slow part."""

import contextlib
from pathlib import Path

import jinja2
from jinja2.bccache import Bucket


class BytecodeCache(jinja2.FileSystemBytecodeCache):
    """The `__pycache__` of a folder. `compiler` is the module that sets up the templates' environment."""

    def __init__(self, folder: Path, compiler: str) -> None:
        super().__init__(str(folder / "__pycache__"), "%s.jinja")
        self._made_by = f"{jinja2.__version__} {Path(compiler).stat().st_mtime_ns}"

    def get_source_checksum(self, source: str) -> str:
        """Hash a template with what compiles it, so that a change to either discards the cached code."""
        return super().get_source_checksum(self._made_by + source)

    def dump_bytecode(self, bucket: Bucket) -> None:
        """Store compiled code, creating the folder if need be. Do nothing if it cannot be written."""
        with contextlib.suppress(OSError):  # A read-only installation compiles in every process.
            Path(self.directory).mkdir(exist_ok=True)
            super().dump_bytecode(bucket)
