from ax.api.client import Client

from tests.helpers import build_client, run_client_trials


def test_client_seed_reproduces_run_with_distinct_trials():
    def generate_points(seed):
        client = build_client(client=Client(random_seed=seed), seed=None, exploration="rand")
        return [row["x"] for row in run_client_trials(client, 8)]

    points = generate_points(1)
    assert points == generate_points(1)
    assert points != generate_points(2)
    # A randomized width that is small or negative may repeat an evaluated point.
    assert len(set(points)) >= 6
