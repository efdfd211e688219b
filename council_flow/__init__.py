"""Councils of language models, declared in YAML.

`__init__.pyi` lists the public API. Its names load on first use, so that the command starts quickly.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
