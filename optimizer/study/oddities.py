"""Renders that are identical though they should differ."""

from .record import Record, StoredTrial


def oddities(record: Record) -> list[str]:
    """At most one remark of each kind, about its first case."""
    first_with: dict[str, StoredTrial] = {}
    remarks: dict[bool, str] = {}
    for stored in record.stored_trials.values():
        if not (stored.rendered and stored.rendered.digest):
            continue
        first = first_with.setdefault(stored.rendered.digest, stored)
        if first is stored:
            continue
        is_same_prompt = first.begun.candidate.render_key == stored.begun.candidate.render_key
        if is_same_prompt not in remarks:
            ignored = "the seed" if is_same_prompt else "what differs in their prompts"
            remarks[is_same_prompt] = (
                f"Trials {first.number} and {stored.number} drew identical pictures, so the generator ignores "
                f"{ignored}. Check the wiring."
            )
    return list(remarks.values())
