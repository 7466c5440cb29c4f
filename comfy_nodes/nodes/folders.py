"""Where a node may read and write. Anyone who can reach ComfyUI controls a node's inputs, so paths are confined."""

import glob
import os
import re
from collections.abc import Iterable
from pathlib import Path

from ..common.errors import CalibratorError

OWNER_FOLDERS = "CALIBRATOR_FOLDERS"


def report_folder(text: str) -> Path:
    import folder_paths

    roots = [folder_paths.get_output_directory(), folder_paths.get_temp_directory()]
    return _confine("report_dir", text.strip() or "calibrator", roots)


def source_file(text: str) -> Path:
    import folder_paths

    roots = [folder_paths.get_input_directory(), folder_paths.get_output_directory(), folder_paths.get_temp_directory()]
    return _confine("source_file", text.strip(), roots)


def model_source(text: str) -> str:
    """A folder among ComfyUI's models, or else a hub id."""
    import folder_paths

    name = text.strip()
    extra = [paths for kind, (paths, _) in folder_paths.folder_names_and_paths.items() if kind != "custom_nodes"]
    roots = [folder_paths.models_dir, *(path for paths in extra for path in paths)]
    if re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)?", name):
        # Other packs keep such models at places like LLM/Qwen-VL/<name>, with or without the publisher.
        for tail in (name, name.rpartition("/")[2]):
            for root in map(Path, [*roots, *_owner_folders()]):
                for depth in range(3):
                    if config := min(root.glob("*/" * depth + f"{glob.escape(tail)}/config.json"), default=None):
                        return str(config.parent)
        if not Path(name).exists():  # transformers would take a folder of that name before the hub.
            return name
    folder = _confine("model", name, roots)
    if not (folder / "config.json").is_file():
        raise CalibratorError(f"model: {name} is neither a Hugging Face id nor a model folder with a config.json.")
    return str(folder)


def _owner_folders() -> list[str]:
    return [folder for folder in os.environ.get(OWNER_FOLDERS, "").split(os.pathsep) if folder]


def _confine(key: str, text: str, roots: Iterable[str]) -> Path:
    """`text` as a path inside one of the roots. A relative path starts at the first."""
    folders = [Path(os.path.abspath(root)) for root in (*roots, *_owner_folders())]
    path = Path(os.path.normpath(folders[0] / text))
    # The spelling is checked first, since on Windows merely resolving \\host\share logs in to that host.
    if any(map(path.is_relative_to, folders)) and any(path.resolve().is_relative_to(f.resolve()) for f in folders):
        return path
    raise CalibratorError(
        f"{key}: {text} is outside ComfyUI's folders. Use a relative path, "
        f"or name the folder in the {OWNER_FOLDERS} environment variable before starting ComfyUI."
    )
