"""Upper limits on the size of input."""

MAX_DECOMPRESSED_BYTES = 16 * 2**30  # webdocs, the largest FIMI set, has about 1.4 GiB.
MAX_COMPRESSION_RATIO = 500  # gzip reaches about 1,030, and only on one byte repeated.
RATIO_EXEMPT_BYTES = 256 * 2**20  # Up to this size, any ratio is fine.
MAX_LINE_BYTES = 16 * 2**20
MAX_REPEATED_CELLS = 10**8  # Added by instance weights.
MAX_ROWS = 2**31 - 1  # Miners count rows in 32 bits.

MAX_QUEST_CELLS = 2 * 10**9  # 8 GB of items.
MAX_QUEST_ITEMS = 10**8
MAX_QUEST_PATTERNS = 10**6
