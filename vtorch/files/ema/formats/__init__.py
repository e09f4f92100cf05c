"""One module to a format, each with `matches(data) -> bool` and `parse(data) -> RawEma`."""

from vtorch.files.ema.formats import ag500, ag501, est, mat, ndi, npy, table, xrmb
from vtorch.files.ema.raw import RawEma
from vtorch.files.reading import Unreadable

# The first that matches reads the file, so formats with no signature come last.
FORMATS = (est, ag501, mat, npy, ndi, xrmb, table, ag500)


def parse(data: bytes) -> RawEma:
    if not data:
        raise Unreadable("is empty. Copy it again or remove it.")
    for module in FORMATS:
        if module.matches(data):
            return module.parse(data)
    raise Unreadable("is cut off, or in no EMA format that vtorch knows. Export it as CSV.")
