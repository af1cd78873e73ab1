"""Limits on input, enforced in the engine so that the page and the command line share them."""

MAX_CLASSES = 500
MAX_EXAMPLES = 50_000
MAX_TEXT_CHARACTERS = 100_000
MAX_FILE_BYTES = 50 * 2**20
MAX_TEMPLATES = 12
MAX_TEMPLATE_CHARACTERS = 1_000
MAX_LABEL_WORD_CHARACTERS = 200
