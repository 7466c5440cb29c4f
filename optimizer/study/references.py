"""A study's references, as its results name them."""

from dataclasses import dataclass

from .record import Record

UNNAMED = "the reference"  # Until a study of an earlier release is run with its file again.


@dataclass(frozen=True)
class NamedReference:
    name: str
    picture_id: str
    is_odd: bool


def references_of(record: Record) -> list[NamedReference]:
    """In the order of their names."""
    pictures = record.header.references
    names = record.reference_names or [UNNAMED] * len(pictures)
    found = [
        NamedReference(name, picture, position in record.revision.odd)
        for position, (name, picture) in enumerate(zip(names, pictures, strict=True))
    ]
    return sorted(found, key=lambda reference: reference.name)


def about_the_references(record: Record) -> list[str]:
    """Sentences that name them, and what of them is no part of the goal."""
    references = references_of(record)
    if all(reference.name == UNNAMED for reference in references):
        return []
    lines = [f"Reference{'s' * (len(references) > 1)}: {', '.join(reference.name for reference in references)}."]
    lines += [odd_one_out(reference.name) for reference in references if reference.is_odd]
    if record.space.left_out:
        lines.append(differences(record.space.left_out))
    return lines


def odd_one_out(name: str) -> str:
    return f"{name} is the odd one out, and is left out of the goal."


def differences(left_out: list[str]) -> str:
    return f"The references differ in {', '.join(left_out)}, which the prompt and the score leave out."
