import io

import numpy as np
import pytest
import scipy.io


@pytest.fixture
def saved(tmp_path):
    """Write bytes or text to a file whose name says nothing of its format."""

    def save(content, name="recording"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture(scope="session")
def matlab_bytes():
    """Variables as SciPy saves them. A list of (name, rate, signal) becomes an MVIEW struct."""

    def save(compress=False, **variables):
        fields = [("NAME", object), ("SRATE", object), ("SIGNAL", object)]
        for name, value in variables.items():
            if isinstance(value, list):
                variables[name] = np.array(value, dtype=fields)
        file = io.BytesIO()
        scipy.io.savemat(file, variables, do_compression=compress)
        return b"MATLAB 5.0 MAT-file".ljust(116) + file.getvalue()[116:]  # without the date

    return save
