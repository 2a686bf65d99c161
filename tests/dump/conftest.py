import textwrap

import pytest

from reading import read_dump


@pytest.fixture
def read(tmp_path):
    """Reads text or bytes as one file."""

    def read(content, name="ticket.txt", **options):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).lstrip("\n").encode())
        return read_dump([path], **options)

    return read
