import pytest


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    """On models this small, torch's threads only wait for each other, and crawl on a busy core."""
    try:
        import torch
    except ImportError:
        yield
        return
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)
