import pytest


@pytest.fixture
def write(tmp_path):
    """Writes a file under a fresh folder, and returns its path."""

    def write(content, name="input.yaml"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)  # ext4 waits for the disk when a file is overwritten
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write
