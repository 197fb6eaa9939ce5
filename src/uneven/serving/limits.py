"""What the server takes. docs/shipping.md states these."""

BODY_BYTES = 2**20
ITEMS_PER_REQUEST = 256
ITEMS_WAITING = 2048
CONNECTIONS = 512
SECONDS_FOR_BODY = 30
