import ctypes
import os
import platform

import numpy as np
import pytest

from unswayed.runtime import programs
from unswayed.runtime.silence import without_c_output


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="needs a stdout that can be assigned")
def test_only_what_the_solver_prints_is_discarded(capfd, monkeypatch):
    library, milp = ctypes.CDLL(None), programs.milp

    def noisy(*arguments, **options):
        with without_c_output():  # as a second thread would
            library.puts(b"noise")
        library.puts(b"noise")
        os.write(1, b"Python\n")
        return milp(*arguments, **options)

    monkeypatch.setattr(programs, "milp", noisy)
    program = programs.Program()
    program.require(program.variables(2, whole=True), 1, np.inf, at_least=1)
    assert program.solve(np.array([2.0, 3.0])).bound == 2
    library.puts(b"C")
    library.fflush(None)
    assert capfd.readouterr().out == "Python\nC\n"
