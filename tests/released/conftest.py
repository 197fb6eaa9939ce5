import tarfile

import pytest


@pytest.fixture(scope="module")
def stored(request, tmp_path_factory):
    """The test module's `ARCHIVE`, unpacked."""
    folder = tmp_path_factory.mktemp("stored")
    with tarfile.open(request.module.ARCHIVE) as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)  # Python has filters from 3.11.4 on
        archive.extractall(folder)
    return folder
