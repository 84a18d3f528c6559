"""Replace, tokenize, decompress and align on the best processor a machine has.

Every operation takes the keywords `engine`, `report`, `progress`, `cancelled`, `timeout` and
`job_size`. `submit` runs any of them in the background.
"""

from fallway import _native
from fallway.aligning import (
    HIT,
    PROFILE_HIT,
    Alignment,
    Matrix,
    Profiles,
    Record,
    Scoring,
    Sequences,
    align,
    align_in_full,
    align_packed,
    align_pairs,
    align_pairs_in_full,
    align_profiles,
    reverse_complement,
)
from fallway.buffers import Buffer
from fallway.calibration import Cost, calibrate, costs
from fallway.calls import Stream
from fallway.compression import (
    Archive,
    Tile,
    compress,
    compress_stream,
    decompress,
    decompress_stream,
    decompress_tiles,
)
from fallway.corpora import Corpus, corpus
from fallway.devices import copy_to, to_device
from fallway.engine import (
    CacheEntry,
    Counters,
    Engine,
    Setting,
    SettingValue,
    default_engine,
    settings,
)
from fallway.errors import (
    BadArgumentError,
    BadInputError,
    CancelledError,
    ConfigError,
    Error,
    InputOutputError,
    NoBackendError,
    NoMemoryError,
    OutputFullError,
    TimedOutError,
    WrongAnswerError,
)
from fallway.futures import Future, submit
from fallway.indexing import gzip_index
from fallway.reading import open
from fallway.replacing import (
    Matches,
    RuleProblem,
    Rules,
    check_rules,
    find,
    replace,
    replace_batch,
    replace_stream,
)
from fallway.rewriting import FileResult, replace_file, replace_in_place
from fallway.searching import SearchHits, SearchSummary, search
from fallway.tensors import Tensor
from fallway.tokenizer import Tokenizer
from fallway.tokenizing import (
    Vocabulary,
    count_tokens,
    detokenize,
    detokenize_stream,
    tokenize,
    tokenize_batch,
    tokenize_packed,
    tokenize_stream,
)
from fallway.watching import Report, ReportEntry

__version__ = _native.text(_native.lib.fwy_version())

__all__ = [
    "HIT",
    "PROFILE_HIT",
    "Alignment",
    "Archive",
    "BadArgumentError",
    "BadInputError",
    "Buffer",
    "CacheEntry",
    "CancelledError",
    "ConfigError",
    "Corpus",
    "Cost",
    "Counters",
    "Engine",
    "Error",
    "FileResult",
    "Future",
    "InputOutputError",
    "Matches",
    "Matrix",
    "NoBackendError",
    "NoMemoryError",
    "OutputFullError",
    "Profiles",
    "Record",
    "Report",
    "ReportEntry",
    "RuleProblem",
    "Rules",
    "Scoring",
    "SearchHits",
    "SearchSummary",
    "Sequences",
    "Setting",
    "SettingValue",
    "Stream",
    "Tensor",
    "Tile",
    "TimedOutError",
    "Tokenizer",
    "Vocabulary",
    "WrongAnswerError",
    "align",
    "align_in_full",
    "align_packed",
    "align_pairs",
    "align_pairs_in_full",
    "align_profiles",
    "calibrate",
    "check_rules",
    "compress",
    "compress_stream",
    "copy_to",
    "corpus",
    "costs",
    "count_tokens",
    "decompress",
    "decompress_stream",
    "decompress_tiles",
    "default_engine",
    "detokenize",
    "detokenize_stream",
    "find",
    "gzip_index",
    "open",
    "replace",
    "replace_batch",
    "replace_file",
    "replace_in_place",
    "replace_stream",
    "reverse_complement",
    "search",
    "settings",
    "submit",
    "to_device",
    "tokenize",
    "tokenize_batch",
    "tokenize_packed",
    "tokenize_stream",
]
