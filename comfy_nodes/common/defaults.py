"""Values that several packages must agree on. This module imports nothing, so that `--help` can show them at once."""

DEFAULT_MODEL = "Qwen/Qwen3-VL-4B-Instruct"
SMALL_MODEL = "Qwen/Qwen3-VL-2B-Instruct"
EMBEDDING_MODEL = "google/siglip-base-patch16-224"  # SigLIP 2 reads styles no better, at twice the size.
DEFAULT_SERVER = "127.0.0.1:8188"
JUDGE_ROUTE, DOWNLOAD_ROUTE = "/prompt_calibrator/judge", "/prompt_calibrator/download"
PANEL_ROUTE = "/prompt_calibrator/panel"
DEFAULT_TRIALS = 40
RENDER_TIMEOUT_SECONDS = 1800.0
OUTAGE_SECONDS = 60.0  # How long a server may stay away before it is given up.

MAX_SEED = 2**64 - 1
MAX_REFERENCES = 32  # Of one goal. The judge asks every question of each.
MAX_PHRASE_WORDS = 6  # Of a phrase that the judge adds to a prompt.
GOOD_SCORE = 0.85  # From here on, a difference is not worth pointing out.
