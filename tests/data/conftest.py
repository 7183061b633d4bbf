import pytest

from fimbench.data.inference.choice import AmbiguousInputError
from fimbench.data.loading import load


@pytest.fixture
def read_rows(tmp_path):
    """Write text to a file, and load it as a list of sets of labels."""

    def read_rows(content, name="data.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return [set(row) for row in load(path, **options)]

    return read_rows


@pytest.fixture
def read_offers(read_rows):
    """What each offer reads, for a file that is refused."""

    def read_offers(content, name="data.csv", **options):
        with pytest.raises(AmbiguousInputError) as error_info:
            read_rows(content, name, **options)
        return [read_rows(content, name, **offer) for offer in error_info.value.offers]

    return read_offers
