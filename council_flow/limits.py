"""The stated limits. Input past one is refused, never truncated.

The reference is generated from the docstrings, each of which says what its constant limits.
"""

MIB = 1024 * 1024

SPEC_BYTES = MIB
"""One spec, pack, format, template, lock or `--env-file` file. All of a spec's files may hold twice this."""
SPEC_NESTING = 64
"""The depth of nesting in a YAML file."""
SPEC_NODES = 100_000
"""The YAML nodes in all of a spec's files, with aliases expanded."""
EXTENDS_DEPTH = 32
"""The levels of `extends`."""
GROUP_DEPTH = 4
"""How many groups of rounds may lie one inside another."""
COUNCIL_DEPTH = 4
"""How many inner councils may lie one inside another."""
PERSONAS = 100
"""The seats of a council."""
TURNS = 5_000
"""The turns of a plan, with every pass, copy and inner council."""
TURN_ID = 200
"""The characters in a turn's id, which names files. Most file systems allow 255 bytes with the suffixes."""
SCHEMA_BYTES = 100 * 1024
"""A reply's JSON Schema."""
SCHEMA_EXPANSION = 100_000
"""The subschemas that references may apply to one value, and the length of a pattern with its repeats."""
VALIDATION_SECONDS = 1
"""The CPU time to check one reply against its schema. Past it, the reply counts as unreadable."""
CRITERIA = 20
"""The criteria of a matrix."""
WEIGHT = 1_000_000
"""The weight of a matrix's criterion."""
RUBRIC_CRITERIA = 500
"""The criteria of a case's rubric."""
LANGUAGE_NAME = 60
"""The characters in a language's name."""
INPUT_BYTES = 8 * MIB
"""The topic, history and context together. Also a spec's text with its aliases expanded."""
HISTORY_PARTS = 10_000
"""The texts and pictures in a chat's history."""
CONTEXT_FILES = 1_000
"""The files of a folder or a glob that is given as context."""
DOCUMENT_BYTES = 64 * MIB
"""One document, download or file of a library. A review names a changed file as left out if it is larger, or
if it grew or shrank by more than the limit on the topic.
"""
UNPACKED_BYTES = 32 * MIB
"""A document once it is unpacked, apart from its pictures."""
PAGES = 2_000
"""The pages, slides or sheets of a document."""
PICTURE_BYTES = 32 * MIB
"""A picture's file."""
PICTURE_PIXELS = 80_000_000
"""The pixels of a picture."""
PICTURE_SIDE = 2_000
"""The pixels on a side, to which a picture is scaled down. Anthropic takes no more in a request that has over
20 pictures.
"""
PICTURES = 100
"""A run's pictures and scanned pages, which is the most that Anthropic takes in one request. Past it, a PDF
that has text too loses its pictures, with a note.
"""
SENT_PICTURE_BYTES = 14 * MIB
"""One prompt's pictures together, so that in base64 they stay under the 20 MB that Gemini takes. Past it, the
largest are compressed, with a note.
"""
SOURCE_SECONDS = 60
"""How long a download, or an MCP tool, may take."""
OPENED_BYTES = 16 * MIB
"""The largest page or file that the lookup `open` fetches."""
REDIRECTS = 10
"""The redirects that the lookup `open` follows."""
SEARCH_REPLY_BYTES = 4 * MIB
"""A search service's reply."""
QUERY_WORDS = 50
"""The words of a web query. It is the most that Brave takes, and holds for every service alike."""
QUERY_CHARACTERS = 400
"""The characters of a web query."""
LIBRARY_FILES = 100_000
"""The files of a library."""
LIBRARY_BYTES = 1024 * MIB
"""A whole library."""
RESULT_BYTES = 8 * 1024
"""The result of one lookup, which says when there is more."""
PASSAGES = 4
"""The passages that one search returns. Each lookup has this many source ids set aside."""
CODE_BYTES_PER_TOKEN = 3
"""What is assumed in fitting material to a window. Code takes more tokens than prose."""
ASSUMED_WINDOW = 128_000
"""The tokens that a review takes a model's window to hold, where that is not known."""
PROMPT_BYTES = 16 * MIB
"""A rendered prompt. It must also fit the model's context window, where that is known."""
REPLY_BYTES = MIB
"""A model's reply, a host's message, or the text that one filter of a template is given."""
AGENT_OUTPUT_BYTES = 8 * MIB
"""An agent CLI's output."""
MARKDOWN_LINES = 5_000
"""The lines of a synthesis that is written in Markdown."""
VENDOR_FILES = 1_000
"""The files that `add` or `update` copies from one repository."""
VENDOR_BYTES = 16 * MIB
"""All that `add` or `update` copies from one repository."""
VENDOR_SECONDS = 300
"""How long `add` or `update` may take to fetch a repository."""

REQUEST_BYTES = 16 * MIB
"""A JSON body that is sent to `council serve`."""
UPLOAD_BYTES = 64 * MIB
"""A form with its uploads that is sent to `council serve`."""
ATTACHMENTS = 20
"""The files that one question in the web app may attach."""
ATTACHMENT_BYTES = 32 * MIB
"""One file that is attached in the web app."""
SERVED_RUNS = 128
"""How many runs `council serve` has under way at once."""
