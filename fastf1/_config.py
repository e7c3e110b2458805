"""What a bug report or a benchmark should say about the installation."""

import numpy as np

from ._engine.threads import get_num_threads
from ._kernels import simd
from ._version import __version__


def show_config() -> None:
    """Print the versions, the vector code in use and the number of threads.

    Examples
    --------
    >>> fastf1.show_config()  # doctest: +ELLIPSIS
    fastf1: ...
    """
    import platform

    print(f"fastf1: {__version__}")
    print(f"Python: {platform.python_version()} on {platform.system()} {platform.machine()}")
    print(f"NumPy: {np.__version__}")
    print(f"vector code: {simd.selected()} (available: {', '.join(simd.available())})")
    print(f"threads: {get_num_threads()}")
