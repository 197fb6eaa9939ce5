"""What the server takes. docs/shipping.md states these."""

BODY_BYTES = 2**20
ITEMS_PER_REQUEST = 256
ITEMS_WAITING = 2048
CONNECTIONS = 512
SECONDS_TO_WAIT = 30  # for a request's headers, for its body, for its answer to be read, and for all of them at the end

# For Label Studio, which sends all tasks in one request. One such body is taken at a time.
BYTES_WITH_TASKS = 2**27
VALUES_WITH_TASKS = 10_000_000
TASKS_PER_REQUEST = 50_000
