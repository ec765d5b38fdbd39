"""Every limit on the size of input. docs/limits.md is made from this file.

The comment above each says what is limited, and then why. A name that ends in `_BYTES` is in bytes, and any
other is a count of what it names. Cut-offs in output and thresholds of models stand where they are used.
"""

# An unpacked file, other than a job's log. It is held in memory whole.
LARGEST_FILE_BYTES = 512 * 2**20
# An unpacked job log. It is streamed, but a small archive can unpack without end.
LARGEST_LOG_BYTES = 2**40
# Training steps read from one log; later ones are reported as not read. Each takes memory.
MOST_LOG_STEPS = 2_000_000
# Distinct errors in a log, or distinct NCCL messages; more are reported as not read. Each takes memory.
MOST_LOG_MESSAGES = 150_000
# Timeouts and kernel events in a log; past this, each rank's first and last are read. Each takes memory.
MOST_LOG_EVENTS = 30_000
# Other tools' output in a log, with the lines around it; more is reported as not read. It takes memory.
LARGEST_LOG_TABLES_BYTES = 32 * 2**20
# All of a command's files, unpacked, counting only the kept lines of logs.
# A small archive can unpack without end.
LARGEST_TOTAL_BYTES = 2 * 2**30
# Files given to a command, in folders and archives too. A wrong path can hold a whole disk.
MOST_FILES = 1_000_000
# Depth of nested archives. An archive can hold itself.
DEEPEST_ARCHIVE = 3
# Depth of nested folders. Links can make a loop.
DEEPEST_FOLDER = 32
# Characters of a line; the rest is not read. No pattern may be slow on one line.
LONGEST_LINE = 20_000
# Lines of `clush -b` or `dshbak -c` output, once for each host. One heading can name any number of hosts.
MOST_REPEATED_LINES = 5_000_000
# Depth of XML elements; the rest is reported as damaged. Real files nest less than 10 deep.
DEEPEST_XML = 64
# A flight recorder's pickle. It is taken apart in Python.
LARGEST_PICKLE_BYTES = 64 * 2**20
# A pickle's expanded text, as a multiple of its size. A pickle can refer to one value any number of times.
MOST_PICKLE_GROWTH = 50
# A `.fabric` file, unpacked. Its arrays are held in memory.
LARGEST_FABRIC_BYTES = 4 * 2**30

# Characters of a spec or catalogue, with its aliases written out. YAML is slow to parse.
LARGEST_DOCUMENT_CHARACTERS = 2**20
# A workbook, unpacked. Its XML is many times the size of the file.
LARGEST_WORKBOOK_BYTES = 2 * 2**30
# Cells that a workbook's tab spans. Empty cells take memory too.
MOST_CELLS = 50_000_000
# Lines of a vendor's quote. Each is matched against the catalogue.
MOST_QUOTE_LINES = 20_000
# Names in a host list. A short range can name any number.
MOST_NAMES = 2**20

# GPUs in a design, or NIC ports. Each link takes memory.
MOST_GPUS = 2**20
# Switches in a dragonfly, torus or other direct topology. Paths are searched from each.
MOST_DIRECT_SWITCHES = 65_536
# Ports of a switch. More is a slip of the keyboard.
MOST_SWITCH_PORTS = 4096
# GPUs in a node. More is a misread file.
MOST_NODE_GPUS = 64
# NICs in a node, virtual functions included; a larger topology is not used. More is a misread file.
MOST_NODE_NICS = 1024
# Ranks of a job in a log; a larger count is not used. More is a misread line.
MOST_RANKS = 2**20
# Links on a report's map; with more, the map is left out. That is about 30 MB of page.
MOST_MAP_LINKS = 1_000_000

# The size of a message. Sums of sizes stay exact in 64 bits.
LARGEST_SIZE_BYTES = 2**50
# Tokens in a sequence or request, and sequences in a batch. Their products stay within 64 bits.
MOST_TOKENS = 2**26
# Lines in a list of flows. Each flow keeps its path in memory.
MOST_FLOW_LINES = 2_000_000
# Total links crossed by flows that spread over all their paths. Each takes memory.
MOST_SHARES = 50_000_000
# Leaf-to-adapter pairs in an all-to-all, or leaf-to-leaf pairs under adaptive routing. Each takes memory.
MOST_ALL_TO_ALL_ROUTES = 64_000_000

# GPUs that `plan` searches. It builds and times many designs.
MOST_PLAN_GPUS = 2**17
# GPUs of a job whose layouts `train` searches. It keeps the load of every kind of group.
MOST_SEARCH_GPUS = 2**18
# Points of a sweep. A grid grows as the product of its axes.
MOST_POINTS = 10_000
# Points times seeds of a sweep. Each is one prediction.
MOST_RUNS = 50_000
# Items in one value of a sweep. YAML's aliases can make a short file endless.
MOST_AXIS_VALUES = 100_000
# Depth of nested lists and mappings in a value of a sweep. Specs nest less than 10 deep.
DEEPEST_AXIS_VALUE = 32
# Worker processes. Each loads its own copy of the program.
MOST_WORKERS = 256
# Intervals of a history from Prometheus. Each is diagnosed on its own.
MOST_PERIODS = 1000
